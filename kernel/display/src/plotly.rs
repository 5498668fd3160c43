//! A figure as plotly's JSON, for hover and zoom where the viewer has plotly. It has the layout of the drawn picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::markup::escape_html;
use crate::scale::Scale;
use crate::{Axis, Colour, Dash, Field, Figure, Marker, Series, draw};

pub(crate) const MIME: &str = "application/vnd.plotly.v1+json";
/// The cells of a figure's heatmaps, and the points of its lines, that are worth their bytes in a notebook.
const MOST_CELLS: usize = 256 * 256;
const MOST_POINTS: usize = 20_000;

/// `None` where plotly could not show the same picture in a modest size.
pub(crate) fn figure(figure: &Figure, shown: [f32; 2]) -> Option<Value> {
    let frames = draw::layout::frames(figure);
    // The drawn picture was cut to `shown` about its panels, and this one is too.
    let whole = figure.page_size();
    let size = [whole[0], (shown[1] + 40.0).min(whole[1])];
    let cut = (whole[1] - size[1]) / 2.0;
    let mut layout = json!({
        "width": size[0], "height": size[1], "margin": { "l": 0, "r": 0, "t": 0, "b": 0, "autoexpand": false },
        "title": { "text": text(&figure.title), "x": 0.5, "y": 0.98, "yanchor": "top" },
        "paper_bgcolor": Colour::PAPER.css(), "plot_bgcolor": Colour::PAPER.css(),
        "font": { "family": "DejaVu Sans, Verdana, sans-serif", "size": 12, "color": Colour::INK.css() },
        "showlegend": figure.panels.iter().any(|panel| panel.legend),
    });
    let (mut traces, mut notes, mut points) = (Vec::new(), Vec::new(), 0);
    let side = (MOST_CELLS / figure.panels.len().max(1)).isqrt();
    for (index, (panel, frame)) in figure.panels.iter().zip(frames).enumerate() {
        let number = if index == 0 { String::new() } else { (index + 1).to_string() };
        let across = [frame.left, frame.right()].map(|at| (at / size[0]).clamp(0.0, 1.0));
        let up = [frame.bottom(), frame.top].map(|at| (1.0 - (at - cut) / size[1]).clamp(0.0, 1.0));
        let scales = panel.scales();
        for (name, other, settings, scale, domain) in
            [("x", "y", &panel.x, scales[0], across), ("y", "x", &panel.y, scales[1], up)]
        {
            let shared = json!({ "anchor": format!("{other}{number}"), "domain": domain, "showgrid": panel.grid, "visible": !panel.bare });
            layout[format!("{name}axis{number}")] = merged(axis(settings, scale), shared);
        }
        let on_axes = |trace| merged(trace, json!({ "xaxis": format!("x{number}"), "yaxis": format!("y{number}") }));
        if let Some(field) = &panel.field {
            let bar =
                json!({ "x": across[1], "y": up[0], "yanchor": "bottom", "len": up[1] - up[0], "ypad": 0, "xpad": 14 });
            traces.extend(heatmap(&field.within([side, side]), bar)?.into_iter().map(on_axes));
        }
        for series in &panel.series {
            let (trace, count) = line(series, scales, panel.legend);
            traces.push(on_axes(trace));
            points += count;
        }
        if panel.legend {
            layout["legend"] =
                json!({ "x": across[1] - 0.01, "y": up[1] - 0.01, "xanchor": "right", "bgcolor": "#ffffffe0" });
        }
        let note = |words: String, size: f32, x: f32, y: f32, place: Value| {
            let note = json!({ "text": words, "font": { "size": size }, "x": x, "y": y, "xref": "paper", "yref": "paper", "showarrow": false });
            merged(note, place)
        };
        let middle = (across[0] + across[1]) / 2.0;
        if !panel.title.is_empty() {
            notes.push(note(
                text(&panel.title),
                15.0,
                middle,
                up[1],
                json!({ "xanchor": "center", "yanchor": "bottom", "yshift": 3 }),
            ));
        }
        let faults = panel
            .summary()
            .faults()
            .map(|(colour, count)| format!("<span style=\"color:{}\">■</span> {count}  ", colour.css()));
        if let faults @ [_, ..] = &faults.collect::<Vec<_>>()[..] {
            let shift = if panel.x.label.is_empty() { -22 } else { -42 };
            notes.push(note(
                faults.concat(),
                12.0,
                across[0],
                up[0],
                json!({ "xanchor": "left", "yanchor": "top", "yshift": shift }),
            ));
        }
    }
    layout["annotations"] = notes.into();
    (points <= MOST_POINTS).then(|| json!({ "data": traces, "layout": layout, "config": { "displaylogo": false } }))
}

/// Plotly reads a few HTML tags in any text, and hands what is between dollars to MathJax.
fn text(text: &str) -> String {
    escape_html(text).replace("&quot;", "\"").replace('$', "&#36;").replace('\n', "<br>")
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Plotly's typed array. As JSON, a notebook would give each number its own indented line.
fn packed(values: impl Iterator<Item = f64>) -> Value {
    json!({ "dtype": "f8", "bdata": BASE64_STANDARD.encode(values.flat_map(f64::to_le_bytes).collect::<Vec<_>>()) })
}

fn packed_singles(values: impl Iterator<Item = f64>) -> Value {
    let bytes: Vec<_> = values.flat_map(|value| (value as f32).to_le_bytes()).collect();
    json!({ "dtype": "f4", "bdata": BASE64_STANDARD.encode(bytes) })
}

fn axis(axis: &Axis, scale: Scale) -> Value {
    json!({
        "title": { "text": text(&axis.label), "standoff": 4 },
        "type": if scale.log { "log" } else { "linear" },
        "range": ([scale.start, scale.end].map(|end| if scale.log { end.log10() } else { end })),
        "showticklabels": !axis.hide_ticks, "ticks": if axis.hide_ticks { "" } else { "outside" }, "ticklen": 4,
        "exponentformat": "power", "zeroline": false, "showline": true, "mirror": true,
        "linecolor": Colour::INK.css(), "gridcolor": Colour::GRID.css(),
    })
}

/// The field's trace, and one over it for the values that are not finite.
fn heatmap(field: &Field, bar: Value) -> Option<Vec<Value>> {
    if field.log {
        return None;
    }
    let shading = field.shading();
    let stop = |share: f64, inside: f64| json!([share, shading.colour(shading.scale.value(inside)).css()]);
    let colours: Vec<_> = if shading.bands.is_empty() {
        (0..=16).map(|step| f64::from(step) / 16.0).map(|share| stop(share, share)).collect()
    } else {
        let edges: Vec<_> = shading.bands.iter().map(|&edge| shading.scale.share(edge)).collect();
        edges.array_windows().flat_map(|&[low, high]| [low, high].map(|edge| stop(edge, (low + high) / 2.0))).collect()
    };
    let shape = json!({ "shape": format!("{},{}", field.values.nrows(), field.values.ncols()) });
    let values = field.values.iter().map(|&value| if value.is_finite() { value } else { f64::NAN });
    let (low, high) = field.summary.range.unwrap_or_default();
    let size = high.max(-low);
    let singles_suffice = (1e-30..1e30).contains(&size) && high - low > 1e-3 * size;
    let bar_title = json!({ "text": text(field.colour_bar.as_deref().unwrap_or_default()), "side": "right" });
    let mut traces = vec![json!({
        "type": "heatmap", "z": merged(if singles_suffice { packed_singles(values) } else { packed(values) }, shape.clone()),
        "x": packed(field.x.centres.iter().copied()), "y": packed(field.y.centres.iter().copied()),
        "zmin": shading.scale.start, "zmax": shading.scale.end, "colorscale": colours,
        "zsmooth": if field.smooth { json!("best") } else { json!(false) },
        "showscale": field.colour_bar.is_some(),
        "colorbar": merged(bar, json!({ "thickness": 14, "ticks": "outside", "exponentformat": "e", "title": bar_title })),
        "hovertemplate": "x %{x:.6~g}<br>y %{y:.6~g}<br>value %{z:.6~g}<extra></extra>",
    })];
    if field.values.iter().any(|value| !value.is_finite()) {
        let kinds =
            field.values.iter().map(|value| if value.is_finite() { f64::NAN } else { f64::from(value.is_infinite()) });
        let overlay = json!({
            "z": merged(packed_singles(kinds), shape),
            "zmin": 0, "zmax": 1, "colorscale": [[0, Colour::NAN.css()], [1, Colour::INFINITY.css()]],
            "zsmooth": false, "showscale": false, "hoverinfo": "skip", "hovertemplate": null,
        });
        traces.push(merged(traces[0].clone(), overlay));
    }
    Some(traces)
}

/// The series' trace, and the number of its points.
fn line(series: &Series, scales: [Scale; 2], legend: bool) -> (Value, usize) {
    let is_dense = series.marker.is_none() && series.points.len() > 2000;
    let points = if is_dense { series.outline(|x| 600.0 * scales[0].share(x)) } else { series.points.to_vec() };
    let [x, y] = [0, 1].map(|axis| {
        packed(
            points
                .iter()
                .map(|point| if series.relative[axis] { scales[axis].value(point[axis]) } else { point[axis] }),
        )
    });
    let mode = match (series.dash, series.marker) {
        (Some(_), None) if points.len() > 1 => "lines",
        (Some(_), _) => "lines+markers",
        (None, _) => "markers",
    };
    let dash = match series.dash {
        Some(Dash::Dashed) => "dash",
        Some(Dash::Dotted) => "dot",
        Some(Dash::DashDot) => "dashdot",
        Some(Dash::Solid) | None => "solid",
    };
    let symbol = match series.marker {
        Some(Marker::Square) => "square",
        Some(Marker::Triangle) => "triangle-up",
        Some(Marker::Diamond) => "diamond",
        Some(Marker::Plus) => "cross",
        Some(Marker::Cross) => "x",
        Some(Marker::Dot | Marker::Circle) | None => "circle",
    };
    let size = series.marker_size * if series.marker == Some(Marker::Dot) { 0.6 } else { 1.0 };
    let trace = json!({
        "type": "scatter", "x": x, "y": y, "mode": mode, "opacity": series.opacity,
        "name": text(&series.label), "showlegend": legend && !series.label.is_empty(),
        "line": { "color": series.colour.css(), "width": series.width, "dash": dash },
        "marker": { "symbol": symbol, "size": size },
    });
    (trace, points.len())
}
