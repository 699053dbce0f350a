"""What a study is, as plain checked values: one shape for the editor, the file and the database."""
