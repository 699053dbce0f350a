"""Works a task's editor in a real page, and reads its grids off the screen."""

from studyplatform.engine.contract import TaskAction

PALETTE = "000000 0074d9 ff4136 2ecc40 ffdc00 aaaaaa f012be ff851b 7fdbff 870c25".split()  # noqa: SIM905

# Just off each cell's centre, clear of the lines and of an outline.
_COLOURS = """(canvas, [height, width]) => {
    const cell = canvas.width / width;
    if (cell * height !== canvas.height) return null;
    const pen = canvas.getContext("2d");
    const at = (x, y) => [...pen.getImageData((x + 0.55) * cell, (y + 0.55) * cell, 1, 1).data];
    const row = (_, y) => Array.from({ length: width }, (_, x) => at(x, y).slice(0, 3));
    return Array.from({ length: height }, row);
}"""


def grid_on(canvas, height, width):
    rows = canvas.evaluate(_COLOURS, [height, width])
    return rows and [[PALETTE.index(bytes(colour).hex()) for colour in row] for row in rows]


def edits(run):
    log = run.actions.filter(number__gt=0).order_by("number")
    return [TaskAction(row.action_id).name.lower() for row in log]


class Editor:
    def __init__(self, page, server, run):
        self.page = page
        page.context.add_cookies(
            [{"name": "study_browser", "value": run.cookie, "url": server.url}]
        )
        page.goto(f"{server.url}/s/{run.participant.token}/")
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#editor[data-phase=ready][data-link=open]:not([data-unsaved])")

    def size(self, side="output"):
        return tuple(map(int, self.page.inner_text(f"#{side}-size").split("×")))

    def grid(self, side="output"):
        return grid_on(self.page.locator(f"#{side}"), *self.size(side))

    def point(self, x, y, side="output"):
        box, (height, width) = self.page.locator(f"#{side}").bounding_box(), self.size(side)
        return (
            box["x"] + (x + 0.5) * box["width"] / width,
            box["y"] + (y + 0.5) * box["height"] / height,
        )

    def drag(self, start, *onward, side="output"):
        self.page.mouse.move(*self.point(*start, side))
        self.page.mouse.down()
        for cell in onward:
            self.page.mouse.move(*self.point(*cell, side))
        self.page.mouse.up()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def resize(self, height, width):
        for field, side in (("#rows", height), ("#columns", width)):
            self.page.fill(field, str(side))
            self.press("Tab")

    def paint(self, wanted):
        """Mend the output, cell by cell."""
        shown = self.grid()
        self.click("Paint")
        for y, row in enumerate(wanted):
            for x, colour in enumerate(row):
                if shown[y][x] != colour:
                    self.press(str(colour))
                    self.drag((x, y))

    def notice(self, name):
        return self.page.locator(f"[data-notice={name}]")
