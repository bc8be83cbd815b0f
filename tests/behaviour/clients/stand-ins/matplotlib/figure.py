class Figure:
    def savefig(self, file, **_):
        file.write(b"\x89PNG\r\n\x1a\n a figure")
