"""Pictures of a graph, drawn from its tables alone: as SVG, and as DOT for Graphviz."""
