// The report's table, and the tooltips of its plots. Only one page of rows is ever in the document, so the number of
// patterns hardly matters. Labels are only ever set as text.
"use strict";

const PAGE = 25;
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function unpacked(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Numbers are written as in the sentences: a share is 100%, and a ratio 1, only if it is exactly that.
const FORMATS = {
  count: (value) => value.toLocaleString("en"),
  percent(share) {
    if (share <= 0 || share >= 1) return `${100 * share}%`;
    const decimals = Math.max(1, -Math.floor(Math.log10(share)) - 1, -Math.floor(Math.log10(1 - share)) - 2);
    return `${(100 * share).toFixed(decimals)}%`;
  },
  number(value) {
    if (Math.abs(value) >= 999.5 && Math.abs(value) < 1e15) return Math.round(value).toLocaleString("en");
    return [3, 4, 5, 6, 7].map((digits) => value.toPrecision(digits)).find((text) => Number(text) !== 1) ?? "1";
  },
  p: (p) => (p < 1e-300 ? "< 1e-300" : p < 1e-4 ? p.toExponential(1) : p.toPrecision(2)),
};

function numberText(value, kind) {
  if (Number.isNaN(value)) return "–";
  return Number.isFinite(value) ? FORMATS[kind](value) : value > 0 ? "∞" : "−∞";
}

// A column has a heading, a key for each row to sort by (NaN if there is none), and the contents of a row's cell.
function columnsOf(data, pickItem) {
  const link = (id) => element("a", { href: "#all", onclick: () => pickItem(id) }, data.labels[id]);
  const sideColumn = ({ heading, term, ids }) => {
    const isNegated = (row) => term === "consequent" && data.negated[row];
    return {
      heading,
      term,
      style: "items",
      keys: ids.map((items, row) => (isNegated(row) ? "not " : "") + items.map((id) => data.labels[id]).join(" + ")),
      cell: (row) => [
        ...(isNegated(row) ? [element("b", { className: "not" }, "not ")] : []),
        ...ids[row].flatMap((id, place) => (place ? [element("b", {}, " + "), link(id)] : [link(id)])),
      ],
    };
  };
  const valueColumn = ({ heading, term, kind, values }) => {
    if (kind in FORMATS) {
      const keys = values.map((text) => Number(text ?? NaN));
      return { heading, term, kind, keys, startsHigh: kind !== "p", cell: (row) => [numberText(keys[row], kind)] };
    }
    const badge = (text) => {
      const made = element("span", { className: "outcome" }, text);
      made.dataset.outcome = text;
      return made;
    };
    const cell = (row) => [values[row] === null ? "–" : kind === "outcome" ? badge(values[row]) : values[row]];
    return { heading, term, style: kind === "text" ? "text" : "", keys: values.map((text) => text ?? NaN), cell };
  };
  return [
    valueColumn({ heading: "#", term: "", kind: "count", values: Array.from({ length: data.height }, (_, row) => row + 1) }),
    ...data.sides.map(sideColumn),
    ...data.columns.map(valueColumn),
  ];
}

const collator = new Intl.Collator("en", { numeric: true });

function sorted(keys, isDescending) {
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  const rows = [...keys.keys()];
  const known = rows.filter((row) => !Number.isNaN(keys[row]));
  known.sort((a, b) => (isDescending ? -1 : 1) * compare(keys[a], keys[b]));
  return known.concat(rows.filter((row) => Number.isNaN(keys[row])));
}

// The two fields that bound a column of numbers, and whether a row is within them. A row with no value never is.
function rangeOf({ heading, kind, keys }) {
  const name = kind === "percent" ? `${heading} (%)` : heading;
  const [low, high] = ["min", "max"].map((end) => {
    const field = element("input", { type: "number", step: "any", placeholder: end });
    field.setAttribute("aria-label", `${name}, ${end}`);
    return field;
  });
  const bound = (field) => Number(field.value) / (kind === "percent" ? 100 : 1);
  const test = () => {
    const [least, most] = [low.value ? bound(low) : null, high.value ? bound(high) : null];
    return (row) => (least === null || keys[row] >= least) && (most === null || keys[row] <= most);
  };
  return { fields: element("div", {}, element("span", {}, name), low, high), test };
}

function setUpTable(data) {
  const [search, item, side] = ["search", "item", "side"].map(byId);
  const columns = columnsOf(data, (id) => {
    item.value = data.labels[id];
    filter();
  });
  const folded = (text) => text.normalize("NFC").toLowerCase();
  const labels = data.labels.map(folded);
  const worded = columns.filter(({ keys }) => keys.some((key) => typeof key === "string"));
  const words = columns[0].keys.map((_, row) => folded(worded.map(({ keys }) => keys[row] || "").join("\n")));
  const ranges = columns.slice(1).filter(({ kind }) => kind).map(rangeOf);
  byId("ranges").append(...ranges.map(({ fields }) => fields));
  let order = [...words.keys()];
  let matching = order;
  let start = 0;

  // A full label matches only that item; a partial label matches every item that contains it.
  function chosenItems() {
    const typed = folded(item.value.trim());
    const tests = [(id) => data.labels[id] === item.value, (id) => labels[id] === typed, (id) => labels[id].includes(typed)];
    return new Set(tests.map((test) => [...labels.keys()].filter(test)).find((ids) => ids.length));
  }

  function filter() {
    const sides = data.sides.filter(({ term }) => !side?.value || side.value === term);
    const wanted = folded(search.value).split(/\s+/).filter(Boolean);
    const items = item.value.trim() ? chosenItems() : null;
    const hasItem = (row) => !items || sides.some(({ ids }) => ids[row].some((id) => items.has(id)));
    const hasWords = (row) => wanted.every((word) => words[row].includes(word));
    const tests = [hasItem, hasWords, ...ranges.map(({ test }) => test())];
    matching = order.filter((row) => tests.every((test) => test(row)));
    show(0);
  }

  function show(first) {
    start = first;
    const rows = matching.slice(start, start + PAGE);
    const cells = (row) => columns.map(({ style, cell }) => element("td", { className: style ?? "" }, ...cell(row)));
    byId("patterns").tBodies[0].replaceChildren(...rows.map((row) => element("tr", {}, ...cells(row))));
    const [from, to, found, all] = [start + 1, start + rows.length, matching.length, order.length].map(FORMATS.count);
    const among = found === all ? "" : ` that match, among ${all}`;
    byId("status").textContent = rows.length ? `${from}–${to} of ${found} ${data.noun}${among}` : "Nothing matches.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE >= matching.length;
  }

  const headers = columns.map((column, place) => {
    const button = element("button", { type: "button" }, element("span", {}, column.heading), element("small", {}, column.term));
    const header = element("th", { scope: "col", className: column.style ?? "" }, button);
    header.onclick = () => {
      const current = header.getAttribute("aria-sort");
      const isDescending = current ? current === "ascending" : place > 0 && Boolean(column.startsHigh);
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      order = sorted(column.keys, isDescending);
      filter();
    };
    return header;
  });
  headers[0].setAttribute("aria-sort", "ascending");
  byId("patterns").tHead.rows[0].append(...headers);
  data.labels.forEach((label) => byId("items").append(element("option", { value: label })));
  byId("filters").oninput = filter;
  byId("filters").onsubmit = (event) => event.preventDefault();
  // The fields are emptied only after the event.
  byId("filters").onreset = () => setTimeout(filter);
  byId("previous").onclick = () => show(start - PAGE);
  byId("next").onclick = () => show(start + PAGE);
  filter();
}

// Each mark of a plot describes itself for screen readers, and that text serves as its tooltip.
function showTip(event) {
  const tip = byId("tip");
  const text = event.target.matches("figure .role-mark > [aria-label]") && event.target.getAttribute("aria-label");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, document.body.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

if (byId("patterns")) {
  const table = JSON.parse(byId("table").textContent);
  if (table.packed) unpacked(table.packed).then(setUpTable);
  else setUpTable(table);
}
document.addEventListener("pointerover", showTip);
document.addEventListener("scroll", () => (byId("tip").hidden = true));
