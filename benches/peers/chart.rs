//! The table's ratios as an SVG bar chart, on a logarithmic axis with 1x as its base line.

use crate::catalog::Goal;
use crate::contestant::Entrant;
use crate::results::{Row, times};

const WIDTH: f64 = 930.0;
const TITLES_END: f64 = 215.0;
const PLOT_START: f64 = 230.0;
const PLOT_END: f64 = 730.0;
const TOP: f64 = 76.0;
const BAR: f64 = 14.0;
const GAP: f64 = 10.0;

struct Bar {
    rival: Entrant,
    ratio: f64,
}

fn bars(row: &Row) -> Vec<Bar> {
    let jdk = [Entrant::JdkExecutor, Entrant::JdkForkJoin];
    let bar = |rival| {
        Some(Bar {
            rival,
            ratio: row.ratio_to(rival)?,
        })
    };
    let rivals = row.best_rust_peer().into_iter().chain(jdk);
    rivals.filter_map(bar).collect()
}

fn colour(rival: Entrant) -> &'static str {
    match rival {
        Entrant::JdkExecutor => "#e69f00",
        Entrant::JdkForkJoin => "#999999",
        _ => "#0072b2",
    }
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}

fn rect(x: f64, y: f64, width: f64, height: f64, fill: &str) -> String {
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"/>"#
    )
}

/// Draws the rows that have a goal.
pub fn svg(rows: &[Row]) -> String {
    let rows = rows.iter().filter(|row| row.goal != Goal::Unset);
    let mut groups: Vec<_> = rows.map(|row| (&row.title, bars(row))).collect();
    groups.retain(|(_, bars)| !bars.is_empty());

    let all_bars = || groups.iter().flat_map(|(_, bars)| bars);
    let ratios = all_bars().map(|bar| bar.ratio);
    let (low, high) = ratios.map(f64::log2).fold((-1, 1), |(low, high), power| {
        (low.min(power.floor() as i32), high.max(power.ceil() as i32))
    });
    let octave = (PLOT_END - PLOT_START) / f64::from(high - low);
    let x_of = |ratio: f64| PLOT_START + (ratio.log2() - f64::from(low)) * octave;
    let plot_height = all_bars().count() as f64 * BAR + (groups.len() + 1) as f64 * GAP;
    let height = TOP + plot_height + GAP;

    let heading = "threadwell's speed as a multiple of each other pool's";
    let key = "Blue: the best Rust peer. Left of 1x, the other pool wins.";
    let mut shapes = vec![
        rect(0.0, 0.0, WIDTH, height, "white"),
        format!(
            r#"<g font-size="16" font-weight="bold">{}</g>"#,
            text(WIDTH / 2.0, 24.0, "middle", heading)
        ),
        text(WIDTH / 2.0, 44.0, "middle", key),
    ];
    for power in low..=high {
        let ratio = 2f64.powi(power);
        let shade = if power == 0 { "#444444" } else { "#dddddd" };
        shapes.push(rect(x_of(ratio) - 0.5, TOP, 1.0, plot_height, shade));
        shapes.push(text(x_of(ratio), TOP - 6.0, "middle", &format!("{ratio}x")));
    }
    let mut y = TOP + GAP;
    for (title, bars) in &groups {
        let middle = y + bars.len() as f64 * BAR / 2.0;
        shapes.push(text(TITLES_END, middle + 3.0, "end", title));
        for bar in bars {
            let (base, tip) = (x_of(1.0), x_of(bar.ratio));
            let (left, length) = (base.min(tip), (tip - base).abs());
            shapes.push(rect(left, y, length, BAR - 2.0, colour(bar.rival)));
            let label = format!("{} {}", times(bar.ratio), bar.rival);
            shapes.push(text(PLOT_END + 10.0, y + BAR - 4.0, "start", &label));
            y += BAR;
        }
        y += GAP;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <title>{heading}</title>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
