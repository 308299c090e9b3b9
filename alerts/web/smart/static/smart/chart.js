// Draws each .s-chart from the JSON inside it, with the Chart.js that the theme loads.
(() => {
  const SEVERITY = { warning: "#f59e0b", critical: "#ef4444" };
  const MINUTE = 60_000;
  const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080].map((n) => n * MINUTE);
  const drawn = new Map();

  // A line down from each alert's marker.
  const markLines = {
    id: "markLines",
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea } = chart;
      for (const marker of chart.getDatasetMeta(0).data) {
        ctx.fillStyle = `${marker.options.backgroundColor}88`;
        ctx.fillRect(marker.x - 0.5, chartArea.top, 1, chartArea.height);
      }
    },
  };

  // A pause far longer than usual breaks the line, so that a stall shows as a gap.
  function longestStep(points) {
    const steps = points.slice(1).map(([at], index) => at - points[index][0]);
    return 5 * (steps.sort((a, b) => a - b)[Math.floor(steps.length * 0.75)] || MINUTE);
  }

  function draw(figure) {
    const { points, marks, span, unit } = JSON.parse(figure.querySelector("script").textContent);
    const style = getComputedStyle(figure);
    const [line, text] = ["--line", "--t-subtle"].map((name) => style.getPropertyValue(name));
    const timeZone = figure.dataset.zone;
    const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone, ...options }).format;
    const clock = { hour: "2-digit", minute: "2-digit" };
    const day = { day: "numeric", month: "short" };
    const length = span[1] - span[0];
    const step = STEPS.find((size) => length / size <= figure.clientWidth / 120) ?? length / 3;
    const tick = format(length > 1440 * MINUTE ? { ...day, ...clock } : clock);
    const exact = format({ ...day, ...clock, second: "2-digit" });
    const number = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 2 }).format;
    const spanGaps = longestStep(points);
    const column = (index) => ({ data: points.map((p) => ({ x: p[0], y: p[index] })), pointRadius: 0, spanGaps });
    const edge = { borderWidth: 0, pointHitRadius: 0, pointHoverRadius: 0 };

    function describe({ datasetIndex, dataIndex }) {
      if (datasetIndex === 0) return [marks[dataIndex].type, ...marks[dataIndex].message.match(/.{1,44}(\s|$)/g)];
      const [, value, low, high] = points[dataIndex];
      return [`${number(value)} ${unit}`, ...(high === null ? [] : [`Expected: ${number(low)} to ${number(high)}`])];
    }

    return new Chart(figure.querySelector("canvas"), {
      type: "line",
      plugins: [markLines],
      data: {
        datasets: [
          {
            data: marks.map((mark) => ({ x: mark.at, y: 1 })),
            yAxisID: "marks",
            showLine: false,
            clip: false,
            pointStyle: "triangle",
            rotation: 180,
            pointRadius: 7,
            pointHoverRadius: 9,
            borderWidth: 0,
            backgroundColor: marks.map((mark) => SEVERITY[mark.severity]),
          },
          { ...column(1), borderColor: line, borderWidth: 1.5, pointRadius: points.length < 40 ? 2 : 0 },
          { ...column(2), ...edge },
          { ...column(3), ...edge, fill: "-1", backgroundColor: "#14b8a633" },
        ],
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        layout: { padding: { top: 10, right: 8 } },
        interaction: { mode: "valueOrMark", intersect: false },
        plugins: {
          legend: { display: false },
          tooltip: { displayColors: false, callbacks: { title: ([item]) => exact(item.parsed.x), label: describe } },
        },
        scales: {
          x: {
            type: "linear",
            min: span[0],
            max: Math.max(span[1], span[0] + MINUTE),
            grid: { display: false },
            afterBuildTicks: (axis) => {
              axis.ticks = [];
              for (let value = Math.ceil(axis.min / step) * step; value <= axis.max; value += step) axis.ticks.push({ value });
            },
            ticks: { color: text, maxRotation: 0, callback: (value) => tick(value) },
          },
          y: {
            beginAtZero: true,
            grace: "10%",
            afterFit: (axis) => (axis.width = Math.max(axis.width, 60)), // so that both charts line up
            grid: { color: "#8882" },
            ticks: { color: text, maxTicksLimit: 6, format: { notation: "compact", maximumSignificantDigits: 3 } },
          },
          marks: { display: false, min: 0, max: 1 },
        },
      },
    });
  }

  // Near the top the pointer picks an alert, and elsewhere a value; never an edge of the band.
  Chart.Interaction.modes.valueOrMark = (chart, { x, y }) => {
    const datasetIndex = y < chart.chartArea.top + 20 && chart.data.datasets[0].data.length ? 0 : 1;
    const items = chart.getDatasetMeta(datasetIndex).data.map((element, index) => ({ element, datasetIndex, index }));
    return items.sort((a, b) => Math.abs(a.element.x - x) - Math.abs(b.element.x - x)).slice(0, 1);
  };

  function drawAll({ afresh = false }) {
    for (const [figure, chart] of drawn) {
      if (figure.isConnected && !afresh) continue;
      chart.destroy();
      drawn.delete(figure);
    }
    for (const figure of document.querySelectorAll(".s-chart")) {
      if (!drawn.has(figure)) drawn.set(figure, draw(figure));
    }
  }
  for (const type of ["DOMContentLoaded", "htmx:afterSettle"]) document.addEventListener(type, drawAll);
  new MutationObserver(() => drawAll({ afresh: true })).observe(document.documentElement, { attributeFilter: ["class"] });
})();
