"""Every kind of store, and every variable that a store can hold."""

from pcdcube.store.kinds import cube, phonetics, sweeps, system

KINDS = cube.KINDS | sweeps.KINDS | phonetics.KINDS | system.KINDS
VARIABLES = cube.VARIABLES | sweeps.VARIABLES | phonetics.VARIABLES | system.VARIABLES
