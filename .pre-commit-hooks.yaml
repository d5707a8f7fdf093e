- id: leakaudit
  name: leakaudit
  description: Audit the table that leakaudit.yaml describes for leakage.
  entry: leakaudit scan
  language: python
  files: (?i)\.(csv|tsv|parquet|jsonl|ndjson|feather|arrow|xlsx|zip)(\.(gz|bz2|zst))?$|leakaudit.*\.ya?ml$
  pass_filenames: false
