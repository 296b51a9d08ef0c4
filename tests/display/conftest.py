import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that need no window and no pyplot. Drawing them is what parses their text."""
    figure = Figure(layout="constrained")
    yield figure.add_subplot()
    figure.draw_without_rendering()
