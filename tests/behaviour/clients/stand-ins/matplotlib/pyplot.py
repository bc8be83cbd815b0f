from .figure import Figure

figures = []
figure = figures.__getitem__


def plot(_):
    figures.append(Figure())


def get_fignums():
    return range(len(figures))


def show():
    pass


def close(_):
    figures.clear()
