from html.parser import HTMLParser

from athena_core import views

HOSTILE = "\"'></title></script><img src=x onerror=alert(1)>{{7*7}}"
KEY = "sk-" + "a1B2c3D4" * 5


def everything(memory):
    """The markup of every view of a memory."""
    things = [
        *(memory, memory.messages(), memory.chains(), memory.instructions(), memory.facts()),
        *(memory.graph(), memory.search("key cat"), memory.recall("key cat", reinforce=False)),
    ]
    pictures = [views.heat_picture(memory), views.similarity_picture(memory)]
    return [*map(views.to_html, things), *(p.svg for p in pictures), views.report(memory)]


class Markup(HTMLParser):
    """What a parser makes of a view: its tags, its style, and its table's rows by heading."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.style = set(), set(), ""
        self._cells, self._inside = [], None
        self.feed(html)
        headings, *rows = [[cell.strip() for cell in row] for row in self._cells] or [[]]
        self.rows = [dict(zip(headings, row, strict=False)) for row in rows]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))
        if tag == "tr":
            self._cells.append([])
        if tag in ("th", "td"):
            self._cells[-1].append("")
        if tag in ("th", "td", "style"):
            self._inside = tag

    def handle_endtag(self, tag):
        if tag == self._inside:
            self._inside = None

    def handle_data(self, text):
        if self._inside == "style":
            self.style += text
        elif self._inside:
            self._cells[-1][-1] += text
