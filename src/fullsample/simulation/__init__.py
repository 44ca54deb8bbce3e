"""Populations whose truth is known, and survey waves drawn from them.

universe = made_up()
sample = universe.draw(9_855, stream(1, "wave"))
fullsample.analyse(sample.wave(correct=[{"variable": "units", "kind": "amount"}]))
"""

from fullsample.simulation.made_up import MNAR_SHIFTS, PAPER_INVITED, made_up
from fullsample.simulation.universe import Areas, SimulatedWave, Universe

__all__ = ["MNAR_SHIFTS", "PAPER_INVITED", "Areas", "SimulatedWave", "Universe", "made_up"]
