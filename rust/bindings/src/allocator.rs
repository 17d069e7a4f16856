//! Large buffers come straight from the kernel, on huge pages.
//!
//! Results are written once, so most of their cost is page faults, and huge pages take a tenth of
//! the time. Mapping them directly also means that memory goes back to the system when it is freed,
//! which `malloc` does not promise.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// The length of the mapping for a buffer, if it gets one. Linux aligns whole huge pages for us.
///
/// A buffer under one huge page would pay for all of it at its first touch, which a small call notices.
fn mapped_len(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE && align <= 4096).then(|| size.next_multiple_of(HUGE_PAGE))
}

fn checked(address: *mut libc::c_void) -> *mut u8 {
    if address == libc::MAP_FAILED { null_mut() } else { address.cast() }
}

fn map_zeroed(len: usize) -> *mut u8 {
    // SAFETY: a new private mapping aliases nothing, and the advice changes no contents.
    unsafe {
        let address = libc::mmap(
            null_mut(),
            len,
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        );
        libc::madvise(address, len, libc::MADV_HUGEPAGE);
        checked(address)
    }
}

// SAFETY: the layout alone decides who owns a buffer, so each goes back to where it came from, and a
// mapping is aligned to a page and at least as long as asked.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on unchanged.
        mapped_len(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc(layout) }, map_zeroed)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        mapped_len(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map_zeroed)
    }

    unsafe fn dealloc(&self, buffer: *mut u8, layout: Layout) {
        // SAFETY: `buffer` was allocated here with this layout.
        unsafe {
            match mapped_len(layout.size(), layout.align()) {
                Some(len) => drop(libc::munmap(buffer.cast(), len)),
                None => System.dealloc(buffer, layout),
            }
        }
    }

    unsafe fn realloc(&self, buffer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `buffer` was allocated here with this layout, and the caller vouches for `size`.
        unsafe {
            match (mapped_len(layout.size(), layout.align()), mapped_len(size, layout.align())) {
                (None, None) => System.realloc(buffer, layout, size),
                (Some(old), Some(new)) => checked(libc::mremap(buffer.cast(), old, new, libc::MREMAP_MAYMOVE)),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(buffer, layout.size().min(size));
                        self.dealloc(buffer, layout);
                    }
                    moved
                }
            }
        }
    }
}
