"""The one reader and the one writer of tables: manifests, cepstra, bands, speakers, exports."""

from pcdcube.tables.read import TableReader, read_table
from pcdcube.tables.text import read_text
from pcdcube.tables.values import RowFaults, numbers
from pcdcube.tables.write import write_table

__all__ = ["RowFaults", "TableReader", "numbers", "read_table", "read_text", "write_table"]
