// Draws each .t-chart from the JSON inside it, with the Chart.js that the theme loads.
(() => {
  const MINUTE = 60_000;
  const DAY = 1440 * MINUTE;
  const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080, 20_160, 40_320].map((n) => n * MINUTE);
  const [MARKS, VALUES] = [0, 1];
  const drawn = new Map();

  function colourOf(figure, tone) {
    const probe = figure.appendChild(Object.assign(document.createElement("i"), { className: `t-${tone}` }));
    const colour = getComputedStyle(probe).getPropertyValue("--fill");
    probe.remove();
    return colour;
  }

  // Tooltips do not wrap by themselves.
  const wrapped = (text) => text.match(/\S.{0,35}(?=\s|$)|\S{36}/g) ?? [];

  function spell(seconds) {
    const parts = [[86_400, "d"], [3600, "h"], [60, "m"]].map(([size, unit], index, units) => {
      const count = Math.floor((index ? seconds % units[index - 1][0] : seconds) / size);
      return count ? count + unit : "";
    });
    return seconds < 60 ? `${+seconds.toPrecision(3)}s` : parts.filter(Boolean).slice(0, 2).join(" ");
  }

  function valueAxis({ durations }, { text }, values) {
    const ticks = { color: text, maxTicksLimit: 6, format: { notation: "compact", maximumSignificantDigits: 3 } };
    if (values.every(Number.isInteger)) ticks.precision = 0;
    if (durations) {
      const most = Math.max(...values);
      const step = STEPS.find((size) => (most * 1000) / size <= 4);
      Object.assign(ticks, { callback: spell, stepSize: most > 120 && step ? step / 1000 : undefined });
    }
    return {
      beginAtZero: true,
      afterFit: (axis) => (axis.width = Math.max(axis.width, 48)), // so that charts line up
      grid: { color: "#8882" },
      ticks,
    };
  }

  // Ticks fall on round times of the reader's own clock.
  function timeAxis({ span, zone }, { text }, width) {
    const [min, max] = [span[0], Math.max(span[1], span[0] + MINUTE)];
    const step = STEPS.find((size) => (max - min) / size <= Math.max(width / 110, 4)) ?? Math.ceil((max - min) / 3 / DAY) * DAY;
    const [day, clock] = [{ day: "numeric", month: "short" }, { hour: "2-digit", minute: "2-digit" }];
    const tick = timeFormat(zone, step >= DAY ? day : max - min > DAY ? { weekday: "short", ...clock } : clock);
    const offset = (at) => Date.parse(`${new Date(at).toLocaleString("sv-SE", { timeZone: zone }).replace(" ", "T")}Z`) - Math.floor(at / 1000) * 1000;
    return {
      type: "linear",
      min,
      max,
      grid: { display: false },
      afterBuildTicks: (axis) => {
        axis.ticks = [];
        const shift = offset(min);
        for (let local = Math.ceil((min + shift) / step) * step; local - shift <= max; local += step) {
          axis.ticks.push({ value: local - (step >= DAY ? offset(local - shift) : shift) });
        }
      },
      ticks: { color: text, maxRotation: 0, callback: (value) => tick(value) },
    };
  }

  const timeFormat = (timeZone, options) => new Intl.DateTimeFormat("en-GB", { timeZone, ...options }).format;

  // A pause far longer than usual breaks the line, so that a stall shows as a gap.
  function longestStep(points) {
    const steps = points.slice(1).map(({ at }, index) => at - points[index].at);
    return 5 * (steps.sort((a, b) => a - b)[Math.floor(steps.length * 0.75)] || MINUTE);
  }

  // A line down from each mark.
  const markLines = {
    id: "markLines",
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea } = chart;
      ctx.save();
      ctx.globalAlpha = 0.5;
      for (const marker of chart.getDatasetMeta(MARKS).data) {
        ctx.fillStyle = marker.options.backgroundColor;
        ctx.fillRect(marker.x - 0.5, chartArea.top, 1, chartArea.height);
      }
      ctx.restore();
    },
  };

  function line(data, look, width) {
    const { points, marks } = data;
    const exact = timeFormat(data.zone, { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });
    const [floor, ceiling] = data.extent.map((edge) => edge * 1.1);
    const values = [...points.map((point) => point.value), ...data.extent];
    const spanGaps = longestStep(points);
    const column = (pick) => ({ data: points.map((point) => ({ x: point.at, y: pick(point) })), spanGaps });
    const edge = { borderWidth: 0, pointRadius: 0, pointHitRadius: 0, pointHoverRadius: 0 };
    return {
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
            backgroundColor: marks.map((mark) => look.tone(mark.tone)),
          },
          {
            ...column((point) => point.value),
            clip: false,
            borderColor: look.accent,
            borderWidth: 1.5,
            pointBorderWidth: 0,
            pointHoverRadius: 6,
            pointRadius: points.map((point) => (point.tone ? 5 : points.length < width / 8 ? 2 : 0)),
            pointBackgroundColor: points.map((point) => (point.tone ? look.tone(point.tone) : look.accent)),
          },
          { ...column(({ low, high }) => (high ?? low) === null ? null : Math.max(low ?? floor, floor)), ...edge },
          { ...column(({ low, high }) => (high ?? low) === null ? null : Math.min(high ?? ceiling, ceiling)), ...edge, fill: "-1", backgroundColor: "#14b8a633" },
        ],
      },
      interaction: { mode: "valueOrMark", intersect: false },
      tooltip: {
        displayColors: false,
        callbacks: {
          title: ([item]) => exact(item.parsed.x),
          label: ({ datasetIndex, dataIndex }) => (datasetIndex === MARKS ? [marks[dataIndex].note] : points[dataIndex].text).flatMap(wrapped),
        },
      },
      scales: { x: timeAxis(data, look, width), y: valueAxis(data, look, values), marks: { display: false, min: 0, max: 1 } },
    };
  }

  function bars(data, look) {
    const { labels, stacks } = data;
    const totals = labels.map((_, index) => stacks.reduce((sum, stack) => sum + stack.values[index], 0));
    return {
      type: "bar",
      data: {
        labels,
        datasets: stacks.map((stack) => ({ data: stack.values, backgroundColor: look.tone(stack.tone), maxBarThickness: 48 })),
      },
      interaction: { mode: "index", intersect: false },
      tooltip: { callbacks: { label: ({ datasetIndex, dataIndex }) => `${stacks[datasetIndex].name}: ${stacks[datasetIndex].texts[dataIndex]}` } },
      scales: {
        x: { stacked: true, grid: { display: false }, ticks: { color: look.text, maxRotation: 0, autoSkipPadding: 16 } },
        y: { stacked: true, ...valueAxis(data, look, totals) },
      },
    };
  }

  // Near the top the pointer picks a mark, and elsewhere a value; never an edge of the band.
  Chart.Interaction.modes.valueOrMark = (chart, { x, y }) => {
    const datasetIndex = y < chart.chartArea.top + 20 && chart.data.datasets[MARKS].data.length ? MARKS : VALUES;
    const items = chart.getDatasetMeta(datasetIndex).data.map((element, index) => ({ element, datasetIndex, index }));
    return items.sort((a, b) => Math.abs(a.element.x - x) - Math.abs(b.element.x - x)).slice(0, 1);
  };

  function draw(figure) {
    const data = JSON.parse(figure.querySelector("script").textContent);
    const style = getComputedStyle(figure);
    Chart.defaults.font.family = style.fontFamily;
    const tones = {};
    const look = {
      accent: style.getPropertyValue("--t-accent"),
      text: style.getPropertyValue("--t-subtle"),
      tone: (tone) => (tones[tone] ??= colourOf(figure, tone)),
    };
    // One in a hidden tab has no width yet.
    const { interaction, tooltip, scales, ...chart } = { line, bars }[data.type](data, look, figure.clientWidth || innerWidth / 2);
    return new Chart(figure.querySelector("canvas"), {
      ...chart,
      options: {
        animation: false,
        maintainAspectRatio: false,
        layout: { padding: { top: 10, right: 8 } },
        plugins: { legend: { display: false }, tooltip },
        interaction,
        scales,
      },
    });
  }

  function drawAll({ afresh = false }) {
    for (const [figure, chart] of drawn) {
      if (figure.isConnected && !afresh) continue;
      chart.destroy();
      drawn.delete(figure);
    }
    for (const figure of document.querySelectorAll(".t-chart")) {
      if (!drawn.has(figure)) drawn.set(figure, draw(figure));
    }
  }
  for (const type of ["DOMContentLoaded", "htmx:afterSettle"]) document.addEventListener(type, drawAll);
  tocsin.onNewWidth(() => drawAll({ afresh: true })); // the ticks were picked for the old one
  // The theme switches between light and dark with a class.
  new MutationObserver(() => document.readyState === "loading" || drawAll({ afresh: true })).observe(document.documentElement, { attributeFilter: ["class"] });
})();
