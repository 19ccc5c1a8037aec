"""Study configs, input preparation, execution and export. Commands use these too, so none imports Django."""
