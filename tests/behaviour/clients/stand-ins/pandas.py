"""As much of pandas as the data agent uses, since installing the real one takes a minute."""

import csv


class Column(list):
    def sum(self):
        return sum(map(int, self))


class DataFrame(list):
    def __getitem__(self, name):
        if name not in next(iter(self)):
            raise KeyError(name)
        return Column(row[name] for row in self)

    def head(self):
        return DataFrame(list(self)[:5])

    def _repr_html_(self):
        return "<table></table>"

    def to_csv(self, path, index):
        with open(path, "w") as file:
            writer = csv.DictWriter(file, next(iter(self)), lineterminator="\n")
            writer.writeheader()
            writer.writerows(self)


def read_csv(path):
    with open(path) as file:
        return DataFrame(csv.DictReader(file))
