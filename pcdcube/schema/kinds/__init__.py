"""Every kind of store, and every variable that a store can hold."""

from pcdcube.schema.kinds import cube, phonetics, studies, sweeps, system

_TABLES = (cube, sweeps, phonetics, system, studies)

KINDS = {name: kind for table in _TABLES for name, kind in table.KINDS.items()}
VARIABLES = {name: entry for table in _TABLES for name, entry in table.VARIABLES.items()}
