//! A chart as SVG, for a page or for a file.

use super::Chart;
use super::layout::{Anchor, FILE_WIDTH, Label, Layout, Paint, Path};
use crate::Properties;

/// Text is at least 11 px high when a chart of this width fills a phone's screen.
const NARROW_WIDTH: f64 = 290.0;
/// A file has no page to take its colours from.
const FILE_STYLE: &str = "<style>svg:root{background:#fff}\
    @media(prefers-color-scheme:dark){svg:root{color:#d8d5cf;background:#262421}}</style>";

pub(crate) fn escape_xml(text: &str) -> String {
    let text = text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

fn format_path(Path { points, paint, colour, opacity, tooltip }: &Path) -> String {
    let points: String = points.iter().map(|[x, y]| format!(" {x:.1},{y:.1}")).collect();
    let colour = colour.map_or("currentColor".into(), |colour| format!("#{colour:06x}"));
    let paint = match paint {
        Paint::Fill => format!(r#"fill="{colour}""#),
        Paint::Stroke { width } => format!(r#"fill="none" stroke="{colour}" stroke-width="{width}""#),
        Paint::Dashed => format!(r#"fill="none" stroke="{colour}" stroke-dasharray="4""#),
    };
    let tooltip = tooltip.as_ref().map(|text| format!("<title>{}</title>", escape_xml(text))).unwrap_or_default();
    format!(r#"<path d="M{points}" {paint} opacity="{opacity}">{tooltip}</path>"#)
}

fn format_label(Label { text, position: [x, y], anchor, font_size }: &Label) -> String {
    let alignment = match anchor {
        Anchor::Start => String::new(),
        Anchor::Middle => r#" text-anchor="middle""#.into(),
        Anchor::End => r#" text-anchor="end""#.into(),
        Anchor::Vertical => format!(r#" text-anchor="middle" transform="rotate(-90 {x:.1} {y:.1})""#),
    };
    format!(r#"<text x="{x:.1}" y="{y:.1}" font-size="{font_size}"{alignment}>{}</text>"#, escape_xml(text))
}

impl Chart {
    fn format_svg(&self, layout: Layout, attributes: &str, style: &str) -> String {
        let Layout { width, height, paths, labels } = layout;
        let shapes: String = paths.iter().map(format_path).chain(labels.iter().map(format_label)).collect();
        format!(
            "<svg {attributes} viewBox=\"0 0 {width} {height}\" width=\"{width}\" height=\"{height}\" role=\"img\" \
             aria-label=\"{}\" font-family=\"Helvetica,Arial,Liberation Sans,sans-serif\" fill=\"currentColor\" \
             stroke-linecap=\"round\" stroke-linejoin=\"round\">{style}{shapes}</svg>",
            escape_xml(&self.title),
        )
    }

    /// A `narrow` and a `wide` SVG in the page's text colour. The page's CSS shows the one that suits its width.
    pub fn to_html(&self) -> String {
        let format_variant = |(attributes, width): (&str, f64)| {
            self.format_svg(Layout::new(self, &Properties::new(), width), attributes, "")
        };
        [(r#"class="narrow""#, NARROW_WIDTH), (r#"class="wide""#, FILE_WIDTH)].map(format_variant).concat()
    }

    /// For a file, which carries its `conditions` under the legend.
    pub fn to_captioned_svg(&self, conditions: &Properties) -> String {
        self.format_svg(Layout::new(self, conditions, FILE_WIDTH), r#"xmlns="http://www.w3.org/2000/svg""#, FILE_STYLE)
    }
}

#[test]
fn a_name_stays_text() {
    let svg = Chart { title: "\"><b>".into(), lines: vec![("<i>&".into(), vec![])], ..Chart::default() }.to_html();
    assert!(!svg.contains("<b>") && svg.contains("&lt;i>&amp;"), "{svg}");
}
