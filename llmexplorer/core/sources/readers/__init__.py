"""The readers: one for each kind of file. `sources.registry` says which files are whose.

To add one, write a module here and give it a line in the registry. It is imported when the
first such file is met, and has `read(source: Source)`, which returns one of these:

- the file's records, as `source.chooser.open(batches)` makes them;
- its one text, as an iterable of strings, or as `Pages`;
- None, to leave the file to be read as its raw characters.

A test set is read the same way, unless the module has `every_record(source)` for that.
Read `source` first, then `json_lines` as a short reader, and `text`, which takes what is left.
"""
