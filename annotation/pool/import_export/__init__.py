"""The file formats of the pool: parsing, the import report, exports and the data card."""
