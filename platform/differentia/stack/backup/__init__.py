"""A backup is one ZIP file: a manifest, each table as COPY text, and every stored file.

It holds rows and no SQL. The schema comes from the migrations, so it moves between any two versions of
PostgreSQL, in either direction, and needs no client programs.
"""
