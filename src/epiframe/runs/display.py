"""A result as a notebook shows it. It takes the notebook's own colours and tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Template

from epiframe.runs import wording
from epiframe.runs.layout import REPORT

# Without the classes, MathJax would typeset whatever lies between two dollar signs.
_TEMPLATE = """
<div class="tex2jax_ignore mathjax_ignore">
<p style="border-left: 5px solid {{ colour }}; padding: .4em .8em"><b>{{ verdict }}</b></p>
{% for line in lines %}<p>{{ line }}</p>{% endfor %}
{% for headings, rows in tables %}<table>
<thead><tr>{% for text in headings %}<th>{{ text }}</th>{% endfor %}</tr></thead>
{% for row in rows %}<tr>{% for value in row %}<td>{{ cell(value) }}</td>{% endfor %}</tr>
{% endfor %}</table>{% endfor %}
{% for note in notes %}<p>{{ note }}</p>{% endfor %}
<p>The figures are in <code>{{ report }}</code>.</p>
</div>
"""


def as_html(metrics: Mapping[str, Any], folder: Path) -> str:
    tables = [wording.score_table(metrics)]
    for subject, section in wording.sections(metrics).items():
        tables.append(wording.control_table(subject, section, metrics["metric"]))
    return str(
        Template(_TEMPLATE, autoescape=True).render(
            verdict=metrics["verdict"],
            colour="#00875f" if wording.is_clean_win(metrics) else "#c98500",
            lines=[metrics["name"], " ".join(wording.setting(metrics))],
            tables=[(table[0], table[1:]) for table in tables],
            notes=metrics["notes"],
            report=folder / REPORT,
            cell=wording.cell,
        )
    )
