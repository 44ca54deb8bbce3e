"""`fullsample export`."""

from pathlib import Path

from fullsample import api


def export(
    name: str,
    /,
    *,
    out: Path,
    store: Path = Path("results"),
    inputs: Path | None = None,
    bootstraps: int = 200,
    completed: str | None = None,
    variable: str | None = None,
) -> None:
    """Write the survey's own file with a corrected weight, its replicates and set-up lines.

    Args:
        name: NAME@N, or NAME for the latest version.
        out: A new file that ends in .sav, .dta, .parquet or .csv.
        store: The store's folder.
        inputs: A folder that now holds the input files.
        bootstraps: How many replicates to make, where the survey has none of its own.
        completed: Write this scenario's completed data instead, such as MAR.
        variable: With --completed, whose data to write, if several variables have them.
    """
    made = api.export(
        name,
        out,
        store=store,
        inputs=inputs,
        bootstraps=bootstraps,
        completed=completed,
        variable=variable,
    )
    print(f"{made.version} was exported to {made.path}.")
    for weight, purpose in made.weights.items():
        print(f"{weight}: {purpose}.")
    print(*made.remarks, f"Beside it: {', '.join(each.name for each in made.beside)}.", sep="\n")
    print("It has a row for each person and no disclosure control, so only you may read it.")
