"""Great Expectations suites.

`suite` says what is expected, `judging` states that as expectations, and `validation` runs them.
`own` runs those that a team adds in the wave file.
"""
