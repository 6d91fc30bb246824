"""Tables, pictures, data frames and an HTML report of a memory. None of them changes it."""

from athena_core.views.frames import to_frame
from athena_core.views.graph_svg import graph_picture
from athena_core.views.heat_svg import heat_picture
from athena_core.views.notebook import to_html
from athena_core.views.picture import Picture
from athena_core.views.report_page import report
from athena_core.views.similarity_svg import similarity_picture

__all__ = [
    "Picture",
    "graph_picture",
    "heat_picture",
    "report",
    "similarity_picture",
    "to_frame",
    "to_html",
]
