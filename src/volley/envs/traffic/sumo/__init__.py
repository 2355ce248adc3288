"""The same observations and actions over a SUMO network, through libsumo."""
