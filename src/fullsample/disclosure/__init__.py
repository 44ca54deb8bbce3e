"""Statistical disclosure control: which rows of a version's tables may be released.

`clear` runs these steps in order.

Offer
    policy                  a safe haven's rules
    basis, participants     the real people behind a version, and who is in any sum
    weightings              the weights that an adjusted figure gives them
    candidates, primary     each table with its rule, and the rules for one figure
    precision, offer        how finely each row is rounded, and the figures that it publishes
Audit
    same_people, figures    this release's figures and earlier ones, on one list of people
    audits, related         what each audit sees, and which variables go together
    posterior               what a reader can learn from rounded sums
    isolation               sums that rest on a few people, or that two dominate
    targets, small_counts   counts under the threshold
    secondary               withholding figures until no audit finds anything
    second_round            rows that are offered only once the others are cleared
    population              the same for the population's cells
Write
    remainders              one pooled figure for a table's withheld groups
    quantiles, notes        what those need besides
    rare_labels             rows whose labels few people hold
    released_rows           the rounded rows, with their markers and bounds
    coverage                whom the release covers, in words
"""
