"""Other tools' formats and services: LangSmith and Harbor."""
