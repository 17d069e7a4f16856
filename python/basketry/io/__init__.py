"""Files in and out.

Reading has two halves. `sniff` looks at a file and makes a `ReadPlan`: every guess is made there, once.
`parse` follows the plan and never guesses, so `read`, which takes a file as one chunk, and `scan`,
which takes it as many, cannot disagree. `pipeline` joins the two.
"""
