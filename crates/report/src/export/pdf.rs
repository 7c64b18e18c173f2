//! A chart as a vector PDF of one page, in the standard fonts that every reader has.

use pdf_writer::types::{LineCapStyle, LineJoinStyle};
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str, TextStr};

use super::format_code_point;
use crate::chart::layout::{Anchor, FILE_WIDTH, Label, Layout, Paint, Path};
use crate::chart::measure_text;
use crate::{Chart, Properties};

const POINTS_PER_PIXEL: f32 = 0.75;
const HELVETICA: Name = Name(b"Helvetica");
const SYMBOL: Name = Name(b"Symbol");
/// The codes of α to ω in Symbol.
const GREEK_CODES: &[u8; 25] = b"abgdezhqiklmnxoprVstufcyw";

/// The font that has `letter`, and its code in that font.
fn encode_letter(letter: char) -> Option<(Name<'static>, u8)> {
    Some(match letter {
        ' '..='~' | '\u{a0}'..='ÿ' => (HELVETICA, letter as u8),
        '…' => (HELVETICA, 0x85),
        '†' => (HELVETICA, 0x86),
        '’' => (HELVETICA, 0x92),
        '“' => (HELVETICA, 0x93),
        '”' => (HELVETICA, 0x94),
        '–' | '−' => (HELVETICA, 0x96),
        '—' => (HELVETICA, 0x97),
        '≤' => (SYMBOL, 0xa3),
        '→' => (SYMBOL, 0xae),
        '≥' => (SYMBOL, 0xb3),
        'α'..='ω' => (SYMBOL, GREEK_CODES[letter as usize - 'α' as usize]),
        _ => return None,
    })
}

fn replace_missing_letters(text: &mut String) {
    let replace_letter = |letter: char| match encode_letter(letter) {
        Some(_) => letter.into(),
        None if letter.is_whitespace() => " ".into(),
        None => format_code_point(letter),
    };
    *text = text.chars().map(replace_letter).collect();
}

/// The name of the graphics state that has `opacity`.
fn format_state_name(opacity: f64) -> String {
    format!("Opacity{:.0}", opacity * 100.0)
}

/// Two decimals keep the file small.
fn round_coordinate(value: f64) -> f32 {
    (value * 100.0).round() as f32 / 100.0
}

fn draw_path(content: &mut Content, path: &Path) {
    let [_, red, green, blue] = path.colour.unwrap_or(0).to_be_bytes().map(|part| f32::from(part) / 255.0);
    content.save_state().set_parameters(Name(format_state_name(path.opacity).as_bytes()));
    match path.paint {
        Paint::Fill => content.set_fill_rgb(red, green, blue),
        Paint::Stroke { width } => content.set_stroke_rgb(red, green, blue).set_line_width(width as f32),
        Paint::Dashed => content.set_stroke_rgb(red, green, blue).set_dash_pattern([4.0], 0.0),
    };
    for (index, point) in path.points.iter().enumerate() {
        let [x, y] = point.map(round_coordinate);
        if index == 0 {
            content.move_to(x, y);
        } else {
            content.line_to(x, y);
        }
    }
    if path.paint == Paint::Fill {
        content.fill_nonzero();
    } else {
        content.stroke();
    }
    content.restore_state();
}

fn draw_label(content: &mut Content, label: &Label) {
    let [x, y] = label.position.map(round_coordinate);
    let width = round_coordinate(measure_text(&label.text, label.font_size));
    // The page's y axis is flipped, so each matrix flips the glyphs back.
    content.begin_text().set_text_matrix(match label.anchor {
        Anchor::Start => [1.0, 0.0, 0.0, -1.0, x, y],
        Anchor::Middle => [1.0, 0.0, 0.0, -1.0, x - width / 2.0, y],
        Anchor::End => [1.0, 0.0, 0.0, -1.0, x - width, y],
        Anchor::Vertical => [0.0, -1.0, -1.0, 0.0, x, y + width / 2.0],
    });
    let glyphs: Vec<_> = label.text.chars().filter_map(encode_letter).collect();
    for chunk in glyphs.chunk_by(|first, second| first.0 == second.0) {
        let codes: Vec<_> = chunk.iter().map(|glyph| glyph.1).collect();
        content.set_font(chunk[0].0, label.font_size as f32).show(Str(&codes));
    }
    content.end_text();
}

fn draw_layout(layout: &Layout) -> Content {
    let mut content = Content::new();
    content.transform([POINTS_PER_PIXEL, 0.0, 0.0, -POINTS_PER_PIXEL, 0.0, layout.height as f32 * POINTS_PER_PIXEL]);
    content.set_line_cap(LineCapStyle::RoundCap).set_line_join(LineJoinStyle::RoundJoin);
    layout.paths.iter().for_each(|path| draw_path(&mut content, path));
    layout.labels.iter().for_each(|label| draw_label(&mut content, label));
    content
}

pub(super) fn write_chart(mut chart: Chart, mut conditions: Properties) -> Vec<u8> {
    let [catalog_id, pages_id, page_id, content_id, helvetica_id, symbol_id, info_id] =
        [1, 2, 3, 4, 5, 6, 7].map(Ref::new);
    let mut pdf = Pdf::new();
    // pdfLaTeX warns of an included file that is newer than its own output.
    pdf.set_version(1, 4);
    pdf.document_info(info_id).title(TextStr(&chart.title)).producer(TextStr("Plyglass"));

    [&mut chart.title, &mut chart.x_title, &mut chart.y_title].into_iter().for_each(replace_missing_letters);
    chart.ticks.iter_mut().for_each(|(_, text)| replace_missing_letters(text));
    chart.lines.iter_mut().for_each(|(name, _)| replace_missing_letters(name));
    conditions.iter_mut().flat_map(|(name, value)| [name, value]).for_each(replace_missing_letters);
    let layout = Layout::new(&chart, &conditions, FILE_WIDTH);
    let mut opacities: Vec<_> = layout.paths.iter().map(|path| path.opacity).collect();
    opacities.sort_by(f64::total_cmp);
    opacities.dedup();

    pdf.catalog(catalog_id).pages(pages_id);
    pdf.pages(pages_id).kids([page_id]).count(1);
    pdf.type1_font(helvetica_id).base_font(HELVETICA).encoding_predefined(Name(b"WinAnsiEncoding"));
    pdf.type1_font(symbol_id).base_font(SYMBOL);
    pdf.stream(content_id, &draw_layout(&layout).finish());
    let [width, height] = [layout.width, layout.height].map(|length| length as f32 * POINTS_PER_PIXEL);
    let mut page = pdf.page(page_id);
    page.parent(pages_id).media_box(Rect::new(0.0, 0.0, width, height)).contents(content_id);
    let mut resources = page.resources();
    resources.fonts().pair(HELVETICA, helvetica_id).pair(SYMBOL, symbol_id);
    let mut states = resources.ext_g_states();
    for opacity in opacities {
        let name = format_state_name(opacity);
        let mut state = states.insert(Name(name.as_bytes())).start::<pdf_writer::writers::ExtGraphicsState>();
        state.stroking_alpha(opacity as f32).non_stroking_alpha(opacity as f32);
    }
    states.finish();
    resources.finish();
    page.finish();
    pdf.finish()
}
