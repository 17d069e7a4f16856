"""From files, frames and lists to transactions.

Reading has two halves. `guess` looks at the data and makes a `ReadPlan`: every guess is made there, once.
`parse` and `layouts` follow the plan and never guess, so `read` (one chunk per file) and `scan` (many chunks)
cannot disagree. `pipeline` joins the two halves.
"""
