"""The linkage peer: Splink on one thread, with our cleaning, comparison levels and loose blocking.

    python benchmarks/peers/splink_linkage.py FOLDER [LINKS.parquet]

The time covers reading, cleaning, training, scoring and choosing the best match, but not imports.
"""

import json
import logging
import sys
import time
from pathlib import Path

import duckdb
import splink.comparison_level_library as levels
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

CLEAN = """
    CREATE TABLE {table} AS
    SELECT *,
        if(forename < surname, forename || ' ' || surname, surname || ' ' || forename) AS names
    FROM (
        SELECT {id}::BIGINT AS unique_id,
            letters(forename) AS forename, letters(surname) AS surname,
            tidy(sex) AS sex, tidy(replace(dob::VARCHAR, '-', '')) AS dob,
            tidy(postcode) AS postcode, tidy(national_number) AS number
        FROM raw_{table}
    )"""


def graded(column, *partial):
    exact = levels.ExactMatchLevel(column, term_frequency_adjustments=True)
    steps = [levels.NullLevel(column), exact, *map(levels.CustomLevel, partial), levels.ElseLevel()]
    return comparisons.CustomComparison(steps, output_column_name=column)


def slip(c):
    pair = f"({c}_l, {c}_r)"
    return f"CASE WHEN levenshtein{pair} <= 2 THEN damerau_levenshtein{pair} <= 1 ELSE false END"


def name(c, other):
    alike = f"jaro_winkler_similarity({c}_l, {c}_r) >="
    within = f"contains({c}_l, {c}_r) OR contains({c}_r, {c}_l)"
    part = f"least(length({c}_l), length({c}_r)) >= 3 AND ({within})"
    return graded(c, f"{c}_l = {other}_r", f"{alike} 0.92", f"{alike} 0.8 OR ({part})")


def model(people):
    rare = {"u_probability": 1 / people, "fix_u_probability": True}
    number = [
        levels.NullLevel("number"),
        levels.ExactMatchLevel("number").configure(**rare),
        levels.CustomLevel(slip("number")).configure(**rare),
        levels.ElseLevel().configure(u_probability=1 - 2 / people, fix_u_probability=True),
    ]
    return SettingsCreator(
        link_type="link_only",
        comparisons=[
            name("forename", "surname"),
            name("surname", "forename"),
            graded("dob", "dob_l = dob_r[1:4] || dob_r[7:8] || dob_r[5:6]", slip("dob")),
            graded("postcode", slip("postcode")),
            comparisons.ExactMatch("sex"),
            comparisons.CustomComparison(number, output_column_name="number"),
        ],
        retain_matching_columns=False,
        probability_two_random_records_match=0.9 / people,
        blocking_rules_to_generate_predictions=[
            block_on(key) for key in ("number", "dob", "postcode", "names")
        ],
    )


def main(folder, out=None):
    start, cpu = time.perf_counter(), time.process_time()
    db = duckdb.connect(config={"threads": 1, "memory_limit": "8GB"})
    db.execute("""
        SET enable_progress_bar = false;
        CREATE MACRO letters(x) AS
            nullif(regexp_replace(upper(strip_accents(x)), '[^A-Z]', '', 'g'), '');
        CREATE MACRO tidy(x) AS nullif(upper(replace(x, ' ', '')), '')""")
    db.read_csv(str(folder / "identifiers.csv"), all_varchar=True).create_view("raw_survey")
    db.read_parquet(str(folder / "register.parquet")).create_view("raw_register")
    db.execute(CLEAN.format(table="survey", id="respondent_id"))
    db.execute(CLEAN.format(table="register", id="person_id"))
    api = DuckDBAPI(db)
    tables = [
        api.register("survey", dataset_display_name="a"),
        api.register("register", dataset_display_name="b"),
    ]
    linker = Linker(tables, model(db.table("register").shape[0]), log_level=logging.ERROR)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for rule in (block_on("dob", "postcode"), block_on("forename", "surname")):
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=True
        )
    db.execute(f"""
        CREATE TABLE best AS
        SELECT unique_id_l AS respondent_id, unique_id_r AS person_id,
            match_probability AS probability
        FROM {linker.inference.predict().physical_name}
        QUALIFY row_number() OVER (
            PARTITION BY unique_id_l ORDER BY match_weight DESC, unique_id_r
        ) = 1""")
    cost = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
    if out:
        db.table("best").write_parquet(str(out))
    print(json.dumps(cost))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
