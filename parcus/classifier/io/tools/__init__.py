"""The exports of annotation tools, with one module per tool."""
