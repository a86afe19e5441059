
// The flight viewer. Whatever comes from a flight goes through textContent or a canvas.

const known = Number.isFinite;
const rad = Math.PI / 180;
const turn = (degrees) => ((degrees % 360) + 540) % 360 - 180;
const shown3 = (v, unit = "") => (known(v) ? `${Math.abs(v) >= 100 ? Math.round(v) : +v.toPrecision(3)} ${unit}`.trim() : "–");
const sent = (v, unit) => (known(v) ? `${v} ${unit}` : "not sent");
const extent = (values) => values.reduce(([low, high], v) => (known(v) ? [Math.min(low, v), Math.max(high, v)] : [low, high]), [Infinity, -Infinity]);

// roundStep is the least of 1, 2 or 5 times a power of ten that is at least size.
function roundStep(size) {
  const power = 10 ** Math.ceil(Math.log10(size));
  return [power / 5, power / 2, power].find((step) => step >= size);
}

function clock(t, decimals = 2) {
  if (t < 1000) return `${t.toFixed(decimals)} s`;
  const whole = new Date(Math.round(t * 1000)).toISOString();
  return Math.floor(t / 3600) + whole.slice(13, decimals ? 20 + decimals : 19);
}

// lastUpTo is the position of the last row at or before t, or -1.
function lastUpTo(rows, t) {
  let low = 0, high = rows.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle].t <= t) low = middle + 1; else high = middle;
  }
  return low - 1;
}
const rowAt = (rows, t) => rows[lastUpTo(rows, t)];

// metres is [east, north] of a position, on a plane that touches WGS84 at the origin.
function metres([lat0, lon0], lat, lon) {
  if (!known(lat) || !known(lon) || (lat === 0 && lon === 0)) return null;
  const w = 1 - 0.00669438 * Math.sin(lat0 * rad) ** 2;
  return [turn(lon - lon0) * rad * 6378137 / w ** 0.5 * Math.cos(lat0 * rad), (lat - lat0) * rad * 6335439 / w ** 1.5];
}

function readFlight(id) {
  const data = JSON.parse(document.getElementById(id).textContent);
  const f = { failedAt: data.failedAt, notes: data.notes ?? [] };
  const thinned = [];
  for (const [name, { columns, rows, total }] of Object.entries(data.tables)) {
    const keys = ["t", ...columns.split(" ")];
    f[name] = rows.map((cells) => Object.fromEntries(keys.map((key, i) => [key, cells[i] ?? NaN])));
    const noun = { fixes: "fixes", events: "events", log: "log lines", fdr: "FDR records" }[name];
    if (noun && rows.length < total) thinned.push(`${rows.length} of ${total} ${noun}`);
  }
  if (thinned.length) f.notes.unshift(`the page holds ${thinned.join(", ")}: ${f.failedAt === null ? "" : "all around the failure, and elsewhere "}changes and the worst of each stretch`);
  const first = f.truth[0] ?? f.fixes[0] ?? { lat: 0, lon: 0 };
  const place = (lat, lon) => metres([first.lat, first.lon], lat, lon);
  f.route = (data.route ?? []).map(([lat, lon]) => ({ at: place(lat, lon) }));
  for (const row of [...f.truth, ...f.autopilot]) row.at = place(row.lat, row.lon);
  for (const fix of f.fixes) {
    fix.at = fix.type >= 2 ? place(fix.lat, fix.lon) : null;
    fix.trueAt = place(fix.trueLat, fix.trueLon);
    fix.spoofAt = place(fix.spoofLat, fix.spoofLon);
    const from = (lat, lon) => metres([fix.trueLat, fix.trueLon], lat, lon) ?? [NaN, NaN];
    const [east, north] = fix.at ? from(fix.lat, fix.lon) : [NaN, NaN];
    const [sin, cos] = [Math.sin(fix.trueHeading * rad), Math.cos(fix.trueHeading * rad)];
    fix.ahead = east * sin + north * cos;
    fix.right = east * cos - north * sin;
    fix.spoofError = Math.hypot(...from(fix.spoofLat, fix.spoofLon));
    fix.speed = Math.hypot(fix.vn, fix.ve);
    fix.yawError = turn(fix.yaw - fix.trueHeading);
    if (fix.age < 0) fix.age = NaN;
  }
  f.length = Math.max(1, ...[f.truth, f.fixes, f.frames, f.events].map((rows) => rows.at(-1)?.t ?? 0));
  return f;
}

// Each strip is a title, a unit, the least range, and series: a name, a colour, rows and a column.
function stripsOf({ fixes, truth, autopilot }) {
  return [
    ["error", "m", [0, 5], ["claimed", "green", fixes, "accuracy"], ["spoof", "purple", fixes, "spoofError"], ["autopilot", "amber", autopilot, "error"], ["SUT", "link", fixes, "error"]],
    ["error by heading", "m", [-3, 3], ["ahead", "green", fixes, "ahead"], ["right", "link", fixes, "right"]],
    ["attitude", "°", [-5, 5], ["SUT's yaw error", "amber", fixes, "yawError"], ["true pitch", "green", truth, "pitch"], ["true roll", "link", truth, "roll"]],
    ["altitude", "m", 10, ["true", "faint", truth, "alt"], ["autopilot", "amber", autopilot, "alt"], ["SUT", "link", fixes, "alt"]],
    ["ground speed", "m/s", [0, 5], ["true", "faint", truth, "speed"], ["SUT", "link", fixes, "speed"], ["velocity error", "green", fixes, "velocityError"]],
    ["age", "ms", [0, 100], ["", "link", fixes, "age"]],
    ["innovation", "", [0, 1], ["velocity", "green", autopilot, "velocity"], ["position", "amber", autopilot, "position"]],
  ].map(([title, unit, least, ...series]) => ({ title, unit, least, series: series.filter(([, , rows, column]) => rows.some((row) => known(row[column]))) }))
    .filter((strip) => strip.series.length);
}

// A band is a name and its stretches: {t, end, text, colour}.
function bandsOf(f) {
  const stretches = (rows, describe, colour) => {
    const found = [];
    rows.forEach((row, i) => {
      const text = describe(row), next = rows[i + 1];
      const end = next && !next.afterSilence ? next.t : row.t + 0.2;
      if (text && found.at(-1)?.text === text && found.at(-1).end === row.t) found.at(-1).end = end;
      else if (text) found.push({ t: row.t, end, text, colour: colour(row) });
    });
    return found;
  };
  const active = new Set();
  const faults = f.events.filter((e) => e.kind.startsWith("fault ")).map(({ t, kind, text }) => {
    active[kind === "fault begins" ? "add" : "delete"](text);
    return { t, names: [...active].join(" + ") };
  });
  const tone = ({ label }) => (/anchor/.test(label) ? "green" : /dead/.test(label) ? "amber" : "link");
  const marks = (kind, colour) => f.events.filter((e) => e.kind === kind).map(({ t }) => ({ t, end: t, text: "", colour }));
  return [
    ["phase", f.events.filter((e) => e.kind === "hand-over").flatMap(({ t }) => [{ t: 0, end: t, text: "lead-in", colour: "faint" }, { t, end: f.length, text: "GPS denied", colour: "link" }])],
    ["fault", stretches([...faults, { t: f.length }], (e) => e.names, () => "purple")],
    ["breach", stretches(f.fixes, (fix) => fix.breach, () => "red")],
    ["label", stretches(f.fixes, (fix) => fix.label, tone)],
    ["fix", stretches(f.fixes, (fix) => fixType(fix) + (fix.delivered ? "" : ", not delivered"), (fix) => (!fix.delivered ? "faint" : fix.type >= 3 ? "green" : "amber"))],
    ["autopilot", stretches(f.autopilot, autopilotState, (a) => (a.navigating ? "green" : "red"))],
    ["texts", [...marks("sut", "link"), ...marks("autopilot", "amber")]],
  ].filter(([, found]) => found.length);
}
const fixType = (fix) => ["no GPS", "no fix", "2D", "3D"][fix.type] ?? `type ${fix.type}`;
const autopilotState = (a) => (a.navigating ? "navigating" : "not navigating") + (a.status && `: ${a.status}`);

const GUTTER = 58, STRIP = 58, BAND = 16, AXIS = 18;

class Viewer {
  constructor(host) {
    this.f = readFlight(host.dataset.flight);
    this.picturesURL = host.dataset.pictures;
    this.root = document.getElementById("viewer").content.firstElementChild.cloneNode(true);
    host.append(this.root);
    const { f } = this;
    [this.strips, this.bands, this.window] = [stripsOf(f), bandsOf(f), [0, f.length]];
    const worst = f.fixes.reduce((a, b) => (b.error > (a.error ?? -1) ? b : a), { t: 0 });
    this.focus = Math.min(f.failedAt ?? worst.t, f.length);
    this.part("[data-key=f]").textContent = f.failedAt === null ? "largest error" : "failure";
    this.part(".about").textContent = f.notes.join(" · ");
    this.part(".strips").style.height = `${this.strips.length * STRIP + this.bands.length * BAND + AXIS}px`;
    for (const [name, colour, present] of [["route", "ink", f.route.length], ["truth", "faint", true], ["SUT", "link", true],
      ["autopilot", "amber", f.autopilot.length], ["spoof", "purple", f.fixes.some((fix) => fix.spoofAt)], ["outside a limit", "red", f.fixes.some((fix) => fix.breach)]]) {
      if (present) this.add(this.part(".key"), "span", name).style.setProperty("--series", `var(--${colour})`);
    }
    this.listen();
    this.move(this.focus);
  }

  part(selector) { return this.root.querySelector(selector); }

  add(parent, tag, text, className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
  }

  listen() {
    const drag = (canvas, to) => {
      for (const type of ["pointerdown", "pointermove"]) {
        canvas.addEventListener(type, (event) => event.buttons === 1 && this.move(to(event.offsetX, event.offsetY)));
      }
    };
    const strips = this.part(".strips");
    drag(strips, (x) => this.window[0] + Math.max(x - GUTTER, 0) / (strips.clientWidth - GUTTER) * (this.window[1] - this.window[0]));
    drag(this.part(".map"), (x, y) => {
      const distance = (row) => { const [px, py] = this.onMap(row.at); return Math.hypot(px - x, py - y); };
      return this.f.truth.filter((row) => row.at).reduce((a, b) => (!a || distance(b) < distance(a) ? b : a), null)?.t ?? this.t;
    });
    strips.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.25 : 0.8);
    });
    this.root.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key, event.shiftKey ? 10 : 1)) event.preventDefault();
    });
    this.root.addEventListener("click", ({ target: { dataset } }) => {
      if (dataset.key) this.press(dataset.key, 1);
      if (dataset.t) this.move(+dataset.t);
    });
    // A page that was sent without its folder has only the pictures that it holds.
    this.part(".frame img").addEventListener("error", () => {
      this.picture.lost = true;
      this.move(this.t);
    });
    new ResizeObserver(() => this.draw()).observe(strips);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  press(key, count) {
    const { f } = this;
    const step = (rows, by) => {
      const from = by < 0 ? lastUpTo(rows, this.t - 1e-4) + 1 : lastUpTo(rows, this.t);
      const to = rows[Math.min(Math.max(from + by, 0), rows.length - 1)];
      if (to && (to.t - this.t) * by > 0) this.move(to.t);
    };
    const fixes = f.fixes.length ? f.fixes : f.truth;
    const action = {
      ArrowLeft: () => step(fixes, -count), ArrowRight: () => step(fixes, count), p: () => step(f.events, -1), n: () => step(f.events, 1),
      Home: () => this.move(0), End: () => this.move(f.length), f: () => this.move(this.focus), "+": () => this.zoom(0.25), "=": () => this.zoom(0.25), "-": () => this.zoom(4),
    }[key];
    action?.();
    return Boolean(action);
  }

  zoom(factor) {
    const span = Math.min(Math.max((this.window[1] - this.window[0]) * factor, 1), this.f.length);
    const start = Math.min(Math.max(this.t - span / 2, 0), this.f.length - span);
    this.window = [start, start + span];
    this.draw();
  }

  move(t) {
    this.t = Math.min(Math.max(t, 0), this.f.length);
    if (this.t < this.window[0] || this.t > this.window[1]) this.zoom(1);
    this.part(".now").textContent = clock(this.t);
    const fix = rowAt(this.f.fixes, this.t);
    this.showValues(fix);
    this.showFrame(fix);
    this.showLines(".events", this.f.events, (e) => (e.text ? `${e.kind}: ${e.text}` : e.kind));
    this.showLines(".log", this.f.log, (line) => line.text);
    this.showLines(".fdr", this.f.fdr, (line) => line.text);
    this.draw();
  }

  showValues(fix) {
    const list = this.part("dl"), truth = rowAt(this.f.truth, this.t), autopilot = rowAt(this.f.autopilot, this.t);
    list.replaceChildren();
    const section = (heading, values = {}) => {
      this.add(list, "dt", heading, "heading");
      for (const [name, value] of Object.entries(values).filter(([, value]) => value)) {
        this.add(list, "dt", name);
        this.add(list, "dd", value, name === "outside" ? "bad" : "").dataset.name = name;
      }
    };
    section(fix ? `The fix as sent at ${clock(fix.t)}` : "No fix yet", fix && {
      position: `${fix.lat}, ${fix.lon}`, altitude: sent(fix.alt, "m"), "velocity NED": known(fix.vn) ? `${fix.vn}, ${fix.ve}, ${fix.vd} m/s` : "not sent",
      yaw: sent(fix.yaw, "°"), fix: `${fixType(fix)}, ${fix.satellites} satellites${fix.delivered ? "" : ", not delivered"}`, accuracy: sent(fix.accuracy, "m"), label: fix.label,
    });
    if (fix) {
      section("Against the truth", {
        error: shown3(fix.error, "m"), altitude: shown3(fix.altError, "m"), velocity: shown3(fix.velocityError, "m/s"), age: shown3(fix.age, "ms"),
        "to the spoof": fix.at && fix.spoofAt && shown3(Math.hypot(fix.at[0] - fix.spoofAt[0], fix.at[1] - fix.spoofAt[1]), "m"), fault: fix.fault, outside: fix.breach,
      });
    }
    if (truth) section("Aircraft", { "roll, pitch": `${truth.roll}°, ${truth.pitch}°`, heading: `${truth.heading}°` });
    if (autopilot) section("Autopilot", { state: autopilotState(autopilot), "its error": shown3(autopilot.error, "m"), waypoints: `${autopilot.reached} reached` });
  }

  showFrame(fix) {
    const frame = rowAt(this.f.frames, this.t), number = Math.max(frame?.number ?? -1, fix?.frame ?? -1);
    // A picture of the ground must not stand for a black frame.
    const picture = this.f.pictures.filter((p) => p.kind === frame?.kind && !p.lost)
      .reduce((a, b) => (!a || Math.abs(b.number - number) < Math.abs(a.number - number) ? b : a), null);
    const link = this.part(".frame a"), image = this.part(".frame img");
    let caption = number < 0 ? "No frame yet" : `Frame ${number}${frame?.kind ? `, ${frame.kind}` : ""}`;
    if (!(image.hidden = !picture)) {
      link.href = `${this.picturesURL}/${encodeURIComponent(picture.name)}`;
      link.className = picture.number === number ? "" : "other";
      if (picture !== this.picture) image.src = picture.embedded ? `data:image/jpeg;base64,${picture.embedded}` : link.href;
      if (link.className) caption += `; shown is the nearest that was kept, ${picture.number} at ${clock(picture.t, 1)}`;
      this.picture = picture;
    } else {
      link.removeAttribute("href");
    }
    this.part(".frame figcaption").textContent = caption;
  }

  showLines(selector, rows, describe) {
    const list = this.part(selector), at = lastUpTo(rows, this.t);
    list.replaceChildren();
    for (const row of rows.slice(Math.max(at - 30, 0), at + 20)) {
      Object.assign(this.add(list, "li", describe(row), row === rows[at] ? "current" : at < 0 ? "later" : "").dataset, { t: row.t, time: clock(row.t) });
    }
    const current = list.querySelector(".current");
    list.scrollTop = current ? current.offsetTop - Math.max(list.clientHeight - current.offsetHeight, 0) * 0.7 : 0;
  }

  // pen clears a canvas, and gives what draws on it in CSS pixels and the page's colours.
  pen(selector) {
    const canvas = this.part(selector), { clientWidth: width, clientHeight: height } = canvas, style = getComputedStyle(canvas);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const c = canvas.getContext("2d");
    c.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(c, { font: "11px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round", lineCap: "round" });
    const ink = (colour, alpha = 1) => { c.strokeStyle = c.fillStyle = style.getPropertyValue(`--${colour}`); c.globalAlpha = alpha; };
    return {
      width, height,
      // A null among the points breaks the line.
      line(points, colour, lineWidth = 1, alpha = 1, dash = []) {
        ink(colour, alpha);
        c.lineWidth = lineWidth;
        c.setLineDash(dash);
        c.beginPath();
        points.forEach((p, i) => { if (p && !points[i - 1]) c.moveTo(p[0] - 0.01, p[1]); if (p) c.lineTo(...p); });
        c.stroke();
      },
      box(x, y, w, h, colour, alpha) { ink(colour, alpha); c.fillRect(x, y, w, h); },
      disc([x, y], radius, colour, alpha) { ink(colour, alpha); c.beginPath(); c.arc(x, y, radius, 0, 7); c.fill(); },
      text(text, x, y, colour, align = "left") { ink(colour); c.textAlign = align; c.fillText(text, x, y); },
      // tag is text that no line runs through. It returns where it ends.
      tag(text, x, y, colour) {
        const { width } = c.measureText(text);
        this.box(x - 2, y - 6, width + 4, 12, "card", 0.9);
        this.text(text, x, y, colour);
        return x + width;
      },
      within(x, y, w, h, paint) { c.save(); c.beginPath(); c.rect(x, y, w, h); c.clip(); paint(); c.restore(); },
    };
  }

  draw() {
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      if (!this.root.clientWidth) return;
      const { f, t } = this, fix = rowAt(f.fixes, t), recent = fix && t - fix.t < 1 ? fix : null;
      this.drawStrips();
      // A fix on the other side of the world must not shrink the flight to a dot.
      const flown = [...f.truth, ...f.route].map((row) => row.at).filter(Boolean);
      const reach = 2 * extent(flown.map((p) => Math.hypot(...p)))[1] + 1000;
      const claimed = f.fixes.flatMap((row) => [row.at, row.spoofAt]).filter((p) => p && Math.hypot(...p) < reach);
      this.onMap = this.drawMap(".map", [...flown, ...claimed], recent);
      const here = recent?.trueAt ?? rowAt(f.truth, t)?.at ?? [0, 0];
      const around = (p, r) => [[p[0] - r, p[1] - r], [p[0] + r, p[1] + r]];
      this.drawMap(".near", [...around(here, 30), ...(recent?.at ? around(recent.at, Math.min(recent.accuracy || 0, 300) + 10) : [])], recent);
    });
  }

  drawMap(selector, fit, fix) {
    const pen = this.pen(selector), { f, t } = this;
    const [[west, east], [south, north]] = [0, 1].map((axis) => extent(fit.map((p) => p[axis])));
    const scale = 0.88 * Math.min(pen.width / Math.max(east - west, 1), pen.height / Math.max(north - south, 1));
    const to = (p) => p && [pen.width / 2 + (p[0] - (west + east) / 2) * scale, pen.height / 2 - (p[1] - (south + north) / 2) * scale];
    const path = (rows, key = "at") => rows.flatMap((row) => (row.afterSilence ? [null, to(row[key])] : [to(row[key])]));
    const dots = (rows, key) => rows.flatMap((row) => [to(row[key]), null]);
    const near = selector === ".near", during = (rows) => (near ? rows.slice(Math.max(lastUpTo(rows, t - 30), 0), lastUpTo(rows, t + 30) + 2) : rows);
    const fixes = during(f.fixes);
    if (!near) {
      for (const row of fixes.filter((row, i) => row.at && row.accuracy > 0 && i % Math.ceil(fixes.length / 150) === 0)) pen.disc(to(row.at), Math.min(row.accuracy * scale, 60), "green", 0.07);
    }
    pen.line(path(during(f.truth)), "faint", 5, 0.4);
    pen.line(path(f.route), "ink", 1, 0.7, [4, 4]);
    f.route.forEach(({ at }, i) => { if (at) { pen.disc(to(at), 2.5, "ink"); if (f.route.length < 40) pen.text(i, to(at)[0] + 5, to(at)[1] - 7, "ink"); } });
    pen.line(dots(fixes, "spoofAt"), "purple", 5, 0.5);
    pen.line(path(during(f.autopilot)), "amber", 1.5);
    pen.line(path(fixes), "link", 1.2);
    if (near) pen.line(dots(fixes, "at"), "link", 3.5);
    pen.line(dots(fixes.filter((row) => row.breach), "at"), "red", 3.5);

    const truth = rowAt(f.truth, t), here = to(fix?.trueAt ?? truth?.at), belief = to(rowAt(f.autopilot, t)?.at);
    if (fix?.at) {
      if (fix.accuracy > 0) pen.disc(to(fix.at), Math.min(fix.accuracy * scale, 5000), "green", 0.2);
      pen.line([here, to(fix.at)], "ink", 1, 0.6);
    }
    if (fix?.spoofAt) pen.disc(to(fix.spoofAt), 7, "purple");
    if (belief) pen.disc(belief, 4, "amber");
    if (fix?.at) pen.disc(to(fix.at), 4.5, fix.breach ? "red" : "link");
    if (here) {
      const corner = (degrees, r) => { const a = ((fix?.trueHeading ?? truth.heading) + degrees) * rad; return [here[0] + r * Math.sin(a), here[1] - r * Math.cos(a)]; };
      pen.line([corner(0, 9), corner(140, 7), here, corner(-140, 7), corner(0, 9)], "ink", 2);
    }
    const bar = roundStep(40 / scale);
    pen.line([[8, pen.height - 8], [8 + bar * scale, pen.height - 8]], "ink", 1.5);
    pen.text(`${bar >= 1000 ? `${bar / 1000} km` : `${bar} m`}, north up`, 8, pen.height - 18, "faint");
    return to;
  }

  drawStrips() {
    const pen = this.pen(".strips"), [from, until] = this.window, width = pen.width - GUTTER, bottom = pen.height - AXIS;
    const x = (t) => GUTTER + (t - from) / (until - from) * width;
    const least = (until - from) * 70 / Math.max(width, 70);
    const step = (least > 10 && [15, 30, 60, 120, 300, 600, 1800, 3600, 7200].find((s) => s >= least)) || roundStep(least);
    for (let n = Math.ceil(from / step); n * step <= until; n++) {
      pen.box(x(n * step), 0, 1, bottom, "rule", 0.6);
      if (x(n * step) < pen.width - 20) pen.text(clock(n * step, step < 1 ? 2 : 0), x(n * step), bottom + 10, "faint", "center");
    }
    pen.within(GUTTER - 1, 0, width + 1, bottom, () => {
      const upright = (t, ...style) => pen.line([[x(t), 0], [x(t), bottom]], ...style);
      for (const { t } of this.f.events.filter((e) => e.kind === "hand-over")) upright(t, "faint", 1, 1, [2, 3]);
      if (this.f.failedAt !== null) upright(this.focus, "red", 3, 0.5);
      upright(this.t, "ink");
    });
    let top = 0;
    for (const [name, stretches] of this.bands) {
      pen.text(name, GUTTER - 5, top + BAND / 2, "faint", "right");
      for (const s of stretches.filter((s) => s.end >= from && s.t <= until)) {
        const left = x(Math.max(s.t, from)), w = Math.max(x(s.end) - left, 1.5);
        pen.box(left, top + 1, w, BAND - 2, s.colour, w < 4 ? 0.9 : 0.22);
        if (w > 24) pen.within(left, top, w - 2, BAND, () => pen.text(s.text, left + 3, top + BAND / 2, s.colour));
        if (name === "fault") pen.box(left, this.bands.length * BAND, w, this.strips.length * STRIP, "purple", 0.06);
      }
      top += BAND;
    }
    for (const strip of this.strips) {
      this.drawStrip(pen, strip, x, top);
      top += STRIP;
    }
  }

  drawStrip(pen, { title, unit, least, series }, x, top) {
    const visible = (rows) => rows.slice(Math.max(lastUpTo(rows, this.window[0]), 0), lastUpTo(rows, this.window[1]) + 2);
    const values = (chosen) => chosen.flatMap(([, , rows, column]) => visible(rows).map((row) => row[column]));
    // The claim and the spoof can be huge, and must not flatten the error.
    const loose = ([name]) => name === "claimed" || name === "spoof";
    let [low, high] = extent([...values(series.filter((s) => !loose(s))), ...(least.length ? least : [])]);
    if (!known(low)) [low, high] = [0, 0];
    high = Math.max(high, Math.min(extent(values(series.filter(loose)))[1], 4 * high));
    if (high - low < least) [low, high] = [(low + high - least) / 2, (low + high + least) / 2];
    const y = (v) => top + STRIP - 4 - (v - low) / (high - low) * (STRIP - 21);
    pen.box(0, top, pen.width, 1, "rule");
    for (const v of [low, high]) pen.text(shown3(v), GUTTER - 5, y(v) - 1, "faint", "right");
    if (low < 0 && high > 0) pen.box(GUTTER, y(0), pen.width, 1, "rule");
    let end = pen.tag(unit ? `${title}, ${unit}` : title, GUTTER + 3, top + 9, "ink");
    for (const [, colour, rows, column] of series) {
      const points = visible(rows).flatMap((row) => {
        const point = known(row[column]) ? [x(row.t), Math.min(Math.max(y(row[column]), -1e4), 1e4)] : null;
        return row.afterSilence ? [null, point] : [point];
      });
      pen.within(GUTTER, top + 15, pen.width, STRIP - 16, () => pen.line(points, colour, ...(colour === "faint" || colour === "purple" ? [4.5, 0.4] : [1.3])));
    }
    for (const [name, colour, rows, column] of series.toReversed()) {
      end = pen.tag(`${name} ${shown3(rowAt(rows, this.t)?.[column])}`, end + 12, top + 9, colour);
    }
  }
}

// A flight is read when it first comes into view.
const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inView.unobserve(target);
    new Viewer(target);
  }
}, { rootMargin: "200px" });
all(".flight").forEach((host) => inView.observe(host));
