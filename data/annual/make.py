"""Write this example's made-up survey year beside its wave file: python data/annual/make.py"""

from pathlib import Path

from fullsample.simulation.annual import write_year

write_year(Path(__file__).parent)
