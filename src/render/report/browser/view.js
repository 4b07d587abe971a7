/** Zooming and panning. The graph scrolls like any page, so wheels, touch and scroll bars work as they do elsewhere. */
const READABLE = 0.8;
const LARGEST_FIT = 1.15;

export function createView(viewport, graph, map) {
  const { width, height } = graph.viewBox.baseVal;
  const lens = map.querySelector("#lens");
  const fitted = () => Math.min(LARGEST_FIT, (viewport.offsetWidth - 2) / width, (viewport.offsetHeight - 2) / height);
  const middle = () => {
    const { left, top } = viewport.getBoundingClientRect();
    return { x: left + viewport.clientWidth / 2, y: top + viewport.clientHeight / 2 };
  };
  let scale = 1;

  const toGraph = ({ x, y }) => {
    const { left, top } = graph.getBoundingClientRect();
    return { x: (x - left) / scale, y: (y - top) / scale };
  };

  /** Scrolls until a point of the graph is at a point of the window. */
  function place(point, at) {
    const now = toGraph(at);
    viewport.scrollBy((point.x - now.x) * scale, (point.y - now.y) * scale);
  }

  function zoomTo(next, at = middle()) {
    const point = toGraph(at);
    scale = Math.min(3, Math.max(Math.min(fitted(), 0.3), next));
    graph.setAttribute("width", width * scale);
    graph.setAttribute("height", height * scale);
    place(point, at);
    drawLens();
  }

  function drawLens() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport;
    map.classList.toggle("needed", width * scale > clientWidth * 1.3 || height * scale > clientHeight * 1.3);
    lens.setAttribute("x", scrollLeft / scale);
    lens.setAttribute("y", scrollTop / scale);
    lens.setAttribute("width", Math.min(width, clientWidth / scale));
    lens.setAttribute("height", Math.min(height, clientHeight / scale));
  }

  viewport.addEventListener("scroll", drawLens);
  addEventListener("resize", drawLens);
  viewport.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoomTo(scale * Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), event);
    },
    { passive: false },
  );

  let grabbed;
  viewport.addEventListener("pointerdown", (event) => {
    const isOnScrollBar =
      event.target === viewport && (event.offsetX >= viewport.clientWidth || event.offsetY >= viewport.clientHeight);
    grabbed =
      event.pointerType === "mouse" && !isOnScrollBar ? { point: toGraph(event), x: event.x, y: event.y } : undefined;
  });
  viewport.addEventListener("pointermove", (event) => {
    if (!grabbed || event.buttons !== 1 || Math.hypot(event.x - grabbed.x, event.y - grabbed.y) < 4) return;
    // The capture also keeps the drag from ending in a click on a step.
    viewport.setPointerCapture(event.pointerId);
    place(grabbed.point, event);
  });
  viewport.addEventListener("pointerup", () => {
    grabbed = undefined;
  });

  for (const type of ["pointerdown", "pointermove"]) {
    map.addEventListener(type, (event) => {
      if (event.buttons !== 1) return;
      map.setPointerCapture(event.pointerId);
      const box = map.getBoundingClientRect();
      place(
        { x: ((event.x - box.left) / box.width) * width, y: ((event.y - box.top) / box.height) * height },
        middle(),
      );
    });
  }

  zoomTo(fitted() >= 0.65 ? fitted() : Math.max(READABLE, Math.min(1, (viewport.clientWidth - 20) / width)));
  viewport.scrollTo(0, 0);

  return {
    zoomBy: (factor) => zoomTo(scale * factor),
    fit: () => zoomTo(fitted()),
    reveal(node) {
      const box = node.getBoundingClientRect();
      const frame = viewport.getBoundingClientRect();
      const isInside =
        box.left >= frame.left &&
        box.right <= frame.right &&
        box.top >= frame.top + 20 &&
        box.bottom <= frame.bottom - 20;
      if (!isInside) place(toGraph({ x: box.left + box.width / 2, y: box.top + box.height / 2 }), middle());
    },
  };
}
