"""The offline pages: a run's `report.html`, and the page of `epiframe compare`."""
