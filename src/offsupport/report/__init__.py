"""The report, made from stored results. `document` describes its content, and `export` writes each format."""
