"""Find each respondent in a register of people, by the model of Fellegi and Sunter (1969).

`step.link` runs these in order:

1. `inputs`: open both files and clean their identifiers (`fields`).
2. `known`: links that need no model.
3. `chance`: u, how often a field agrees between two different people, allowing for `heaps` of birth
   dates, for `numbers` that follow the birth date, and for `relatives`.
4. `search`: block the register into candidate pairs, and fit m and their odds (`model`).
5. `choose`: one link for each respondent, and the candidates that imputation draws from.
6. `review` and `quality`: the file for clerical review, and the aggregate tables.
"""
