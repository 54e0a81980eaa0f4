//! A bar chart, as SVG.

const WIDTH: usize = 720;
const ROW: usize = 20;
const LABELS: f64 = 230.0;
const LONGEST: f64 = 420.0;

pub struct Bar {
    pub group: &'static str,
    pub name: &'static str,
    pub value: f64,
    pub is_baseline: bool,
}

pub fn svg(title: &str, bars: &[Bar]) -> String {
    let highest = bars.iter().map(|bar| bar.value).fold(1.0, f64::max);
    let mut lines =
        vec![format!(r#"<text x="12" y="24" font-size="16" font-weight="600">{title}</text>"#)];
    let mut y = 28;
    for group in bars.chunk_by(|one, next| one.group == next.group) {
        y += ROW + 8;
        lines.push(format!(r#"<text x="12" y="{y}" font-weight="600">{}</text>"#, group[0].group));
        for Bar { name, value, is_baseline, .. } in group {
            y += ROW;
            let (top, length) = (y - 12, LONGEST * value / highest);
            let (colour, end) =
                (if *is_baseline { "#b4b6c4" } else { "#5b50e6" }, LABELS + length + 6.0);
            lines.push(format!(
                r#"<text x="24" y="{y}">{name}</text><rect x="{LABELS}" y="{top}" width="{length:.0}" height="15" rx="2" fill="{colour}"/><text x="{end:.0}" y="{y}">{value:.0}</text>"#
            ));
        }
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}" font-family="sans-serif" font-size="13" fill="#1c1d26">
<rect width="100%" height="100%" fill="#fff"/>
{}
</svg>
"##,
        y + ROW,
        lines.join("\n")
    )
}
