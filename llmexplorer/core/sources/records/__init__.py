"""Files of records: JSON, CSV, Parquet and Arrow, to texts with their fields."""
