"""Reading and writing tables: bytes → cells → the table's body → typed columns."""
