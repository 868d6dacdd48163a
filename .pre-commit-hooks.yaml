- id: retro-check
  name: retro check
  description: Fail on unreadable ledger files and duplicate ids.
  entry: retro check
  language: python
  # A duplicate id is a fact about two files, so the whole ledger is read.
  pass_filenames: false
  files: (^|/)(docs/(harness|compound|retros)|\.harness|\.agents/lessons)/
