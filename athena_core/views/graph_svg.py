"""A picture of the long-term graph, laid out as trees so that no two labels overlap.

Each relation gets a line of its own. An entity that is reached a second time is drawn again, in
outline, rather than joined by a line across the others.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import get_args

from athena_core.notes import USER
from athena_core.records import EntityKind, Graph, Relation
from athena_core.views.picture import PALETTE, Picture
from athena_core.views.rendering import render
from athena_core.views.wording import label, width

MOST_RELATIONS = 30
_DEEPEST = 3
_NAME, _PREDICATE = 24, 18  # Letters.
_LETTER, _ROW, _TOP, _MARGIN, _BEND = 7, 32, 56, 12, 44  # Pixels.


@dataclass(slots=True)
class TreeNode:
    """An entity's place in the picture, and the relation that leads to it."""

    name: str
    depth: int = 0
    relation: Relation | None = None
    is_repeat: bool = False
    children: list["TreeNode"] = field(default_factory=list)
    x: float = 0
    y: float = 0

    @property
    def caption(self) -> str:
        return label(self.name, _NAME)

    @property
    def link(self) -> str:
        return label(self.relation.predicate.replace("_", " "), _PREDICATE) if self.relation else ""

    @property
    def width(self) -> int:
        return 22 + _LETTER * width(self.caption)

    def walk(self) -> Iterator["TreeNode"]:
        yield self
        for child in self.children:
            yield from child.walk()


def graph_picture(graph: Graph) -> Picture:
    """Draw the graph, or those of its relations that were stated most often and most lately."""
    roots = _trees(strongest(graph.relations))
    nodes = [node for root in roots for node in root.walk()]
    bottom: float = _TOP
    for root in roots:
        bottom = _stack(root, bottom) + _ROW / 3
    right = _spread(nodes)
    names = {node.name for node in nodes}
    kinds = {entity.name: entity.kind for entity in graph.entities if entity.name in names}
    title = "The long-term graph"
    svg = render(
        "graph.svg",
        title=title,
        nodes=nodes,
        kinds=kinds,
        colours=dict(zip(get_args(EntityKind), PALETTE, strict=True)),
        bend=_BEND,
        width=max(right, 800),
        bottom=bottom,
        shown=len(nodes) - len(roots),
        total=len(graph.relations),
    )
    return Picture(svg, title)


def strongest(relations: Sequence[Relation], most: int = MOST_RELATIONS) -> list[Relation]:
    """Return the relations that were stated most often, and then most lately."""
    return nlargest(most, relations, key=lambda relation: (relation.weight, relation.since))


def _trees(relations: list[Relation]) -> list[TreeNode]:
    """Grow trees breadth first, from the user and then from the busiest subject left."""
    left, roots = sorted(relations, key=lambda relation: relation.predicate), []
    seen: set[str] = set()
    while left:
        subjects = Counter(relation.subject for relation in left)
        name = USER if USER in subjects else subjects.most_common(1)[0][0]
        roots.append(TreeNode(name, is_repeat=name in seen))
        seen.add(name)
        queue = deque(roots[-1:])
        while queue:
            node = queue.popleft()
            for relation in [r for r in left if node.name in (r.subject, r.object)]:
                left.remove(relation)
                other = relation.object if relation.subject == node.name else relation.subject
                node.children.append(TreeNode(other, node.depth + 1, relation, other in seen))
                seen.add(other)
            queue.extend(c for c in node.children if c.depth < _DEEPEST and not c.is_repeat)
    return roots


def _stack(node: TreeNode, top: float) -> float:
    """Give each leaf a row from `top` down, centre parents on theirs, and return the next row."""
    if not node.children:
        node.y = top
        return top + _ROW
    for child in node.children:
        top = _stack(child, top)
    node.y = (node.children[0].y + node.children[-1].y) / 2
    return top


def _spread(nodes: list[TreeNode]) -> float:
    """Give each depth a column as wide as its labels need, and return the picture's width."""
    right: float = _MARGIN
    for depth in sorted({node.depth for node in nodes}):
        column = [node for node in nodes if node.depth == depth]
        if depth:
            right += _BEND + 24 + _LETTER * max(width(node.link) for node in column)
        for node in column:
            node.x = right
        right += max(node.width for node in column)
    return right + _MARGIN
