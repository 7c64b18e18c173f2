//! Tables as LaTeX that needs only the booktabs package, and compiles with pdfLaTeX.

use std::ops::Range;

use super::format_code_point;
use super::tables::CaptionedTable;
use crate::{Block, Cell, Document, Table, UNITS_NOTE, wrap_text};

/// About how many characters of `\small` text fit across the text of LaTeX's `article`.
const PAGE_COLUMNS: usize = 68;
/// The same in the smallest size. A wider float is split by columns.
const MAX_PAGE_COLUMNS: usize = 88;
/// A float cannot break across pages, so a longer table is split.
const MAX_LINES_PER_FLOAT: usize = 44;
/// A column of text that is wider than this becomes a paragraph.
const MAX_TEXT_COLUMNS: usize = 40;
/// From α to ω.
const GREEK_COMMANDS: &str = r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \phi \chi \psi \omega";
/// The letters outside ASCII that LaTeX's default font encoding can compose.
const COMPOSABLE_LETTERS: &str =
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĚěĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž";

fn escape_letter(letter: char) -> String {
    let command = match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => return format!("\\{letter}"),
        // After `\\`, the first two would begin its arguments. The others would form ligatures.
        '[' | '*' | '`' => return format!("{{{letter}}}"),
        'α'..='ω' => {
            return format!("${}$", GREEK_COMMANDS.split(' ').nth(letter as usize - 'α' as usize).unwrap_or_default());
        }
        '\\' => r"\textbackslash{}",
        '~' => r"\textasciitilde{}",
        '^' => r"\textasciicircum{}",
        '<' => r"\textless{}",
        '>' => r"\textgreater{}",
        '|' => r"\textbar{}",
        '"' | '”' => "''",
        '“' => "``",
        '’' => "'",
        '–' => r"\textendash{}",
        '—' => r"\textemdash{}",
        '…' => r"\dots{}",
        '†' => r"$\dagger$",
        '‡' => r"$\ddagger$",
        '§' => r"$\S$",
        '−' => "$-$",
        '±' => r"$\pm$",
        '×' => r"$\times$",
        '·' => r"$\cdot$",
        '≤' => r"$\leq$",
        '≥' => r"$\geq$",
        '≈' => r"$\approx$",
        '∞' => r"$\infty$",
        '→' => r"$\rightarrow$",
        '↑' => r"$\uparrow$",
        '↓' => r"$\downarrow$",
        '‖' => r"$\|$",
        '✓' => r"$\surd$",
        '✗' => r"$\times$",
        '½' => "1/2",
        _ if letter.is_control() || letter.is_whitespace() => " ",
        _ if letter.is_ascii() || COMPOSABLE_LETTERS.contains(letter) => return letter.into(),
        _ => return format!("{{{}}}", format_code_point(letter)),
    };
    command.into()
}

fn escape_latex(text: &str) -> String {
    text.chars().map(escape_letter).collect::<String>().replace("--", "-{}-")
}

/// The value, and the interval if there is one.
fn format_cell(cell: &Cell) -> (String, Option<String>) {
    match cell {
        Cell::Absent => ("--".into(), None),
        Cell::Text(text) => (escape_latex(text), None),
        Cell::Marked { cell, mark, is_bold } => {
            let (value, interval) = format_cell(cell);
            let value = if *is_bold { format!("\\textbf{{{value}}}") } else { value };
            let mark =
                if mark.is_empty() { String::new() } else { format!("\\textsuperscript{{{}}}", escape_latex(mark)) };
            (value + &mark, interval)
        }
        number => {
            let (value, interval) = number.format_parts();
            let interval = interval.map(|interval| format!("{{\\scriptsize {}}}", interval.replace('-', "$-$")));
            (escape_latex(&value.replace('-', "−")), interval)
        }
    }
}

/// How a table is fitted to the page.
struct TableStyle {
    /// Whether intervals are on a line under their values, and headers are wrapped.
    is_stacked: bool,
    /// Of each column, in characters.
    widths: Vec<usize>,
}

impl TableStyle {
    fn new(table: &Table, is_stacked: bool) -> Self {
        let count = |text: &str| text.chars().count();
        let measure_cell = |cell: &Cell| {
            let (value, interval) = cell.format_parts();
            let interval_width = interval.map_or(0, |interval| count(&interval) * 3 / 4 + 1);
            if is_stacked { count(&value).max(interval_width) } else { count(&value) + interval_width }
        };
        let measure_column = |(index, name): (usize, &String)| {
            let name_width =
                if is_stacked && index > 0 { name.split(' ').map(count).max().unwrap_or(0) } else { count(name) };
            table.rows.iter().map(|row| measure_cell(&row[index])).fold(name_width, usize::max)
        };
        Self { is_stacked, widths: table.header.iter().enumerate().map(measure_column).collect() }
    }

    fn choose(table: &Table) -> Self {
        let style = Self::new(table, false);
        if style.get_total_width() <= PAGE_COLUMNS { style } else { Self::new(table, true) }
    }

    fn get_total_width(&self) -> usize {
        self.widths.iter().map(|&width| width.min(MAX_TEXT_COLUMNS) + 2).sum()
    }

    fn get_size_commands(&self) -> &'static str {
        match self.get_total_width() * 100 / PAGE_COLUMNS {
            ..=100 => r"\small",
            101..=115 => r"\footnotesize\setlength{\tabcolsep}{4pt}",
            _ => r"\scriptsize\setlength{\tabcolsep}{3pt}",
        }
    }

    fn format_header(&self, table: &Table) -> String {
        let format_name = |(index, name): (usize, &String)| {
            let lines = wrap_text(name, self.widths[index] as f64, &|text| text.chars().count() as f64);
            let text = lines.iter().map(|line| escape_latex(line)).collect::<Vec<_>>().join(r"\\");
            let alignment = if table.is_text_column(index) { 'l' } else { 'r' };
            if lines.len() > 1 { format!("\\shortstack[{alignment}]{{{text}}}") } else { text }
        };
        table.header.iter().enumerate().map(format_name).collect::<Vec<_>>().join(" & ")
    }

    fn format_row(&self, row: &[Cell]) -> String {
        let (mut values, intervals): (Vec<_>, Vec<_>) = row.iter().map(format_cell).unzip();
        if self.is_stacked && intervals.iter().any(Option::is_some) {
            let intervals: Vec<_> = intervals.into_iter().map(Option::unwrap_or_default).collect();
            return format!("{} \\\\[-2pt]\n{} \\\\\n", values.join(" & "), intervals.join(" & "));
        }
        for (value, interval) in values.iter_mut().zip(intervals) {
            value.extend(interval.map(|interval| format!(" {interval}")));
        }
        format!("{} \\\\\n", values.join(" & "))
    }

    fn format_tabular(&self, table: &Table, rows: &[Vec<Cell>]) -> String {
        let get_column_type = |(index, &width): (usize, &usize)| match table.is_text_column(index) {
            true if width > MAX_TEXT_COLUMNS => r"p{0.4\linewidth}",
            true => "l",
            false => "r",
        };
        format!(
            "\\begin{{tabular}}{{{}}}\n\\toprule\n{} \\\\\n\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
            self.widths.iter().enumerate().map(get_column_type).collect::<String>(),
            self.format_header(table),
            rows.iter().map(|row| self.format_row(row)).collect::<String>(),
        )
    }
}

/// Halves the columns until each part fits the page. Every part repeats the first column.
fn split_columns(table: &Table) -> Vec<Table> {
    let column_count = table.header.len();
    if column_count <= 2 || TableStyle::choose(table).get_total_width() <= MAX_PAGE_COLUMNS {
        return vec![table.clone()];
    }
    let select_columns = |columns: Range<usize>| Table {
        header: [&table.header[..1], &table.header[columns.clone()]].concat(),
        rows: table.rows.iter().map(|row| [&row[..1], &row[columns.clone()]].concat()).collect(),
    };
    let middle = 1 + column_count / 2;
    [1..middle, middle..column_count].into_iter().flat_map(|columns| split_columns(&select_columns(columns))).collect()
}

fn format_floats(CaptionedTable { caption, notes, .. }: &CaptionedTable, table: &Table, title: &str) -> String {
    let style = TableStyle::choose(table);
    let caption = escape_latex(
        format!("{title}. {caption}. {UNITS_NOTE} {}", notes.join(" ")).trim_start_matches(". ").trim_end(),
    );
    let format_float = |rows: &[Vec<Cell>]| {
        format!(
            "\n\\begin{{table}}[htbp]\n\\centering\n\\caption{{{caption}}}\n\\smallskip\n{}\n{}\\end{{table}}\n",
            style.get_size_commands(),
            style.format_tabular(table, rows)
        )
    };
    table.rows.chunks(MAX_LINES_PER_FLOAT / (1 + usize::from(style.is_stacked))).map(format_float).collect()
}

/// With a `document`, each table is a float with a caption, after the conditions as comments. Without, it is a tabular.
pub(super) fn format_tables(tables: &[CaptionedTable], document: Option<&Document>) -> String {
    let mut latex = "% Requires \\usepackage{booktabs}.\n".to_owned();
    let Some(document) = document else {
        for CaptionedTable { table, .. } in tables {
            latex += &TableStyle::choose(table).format_tabular(table, &table.rows);
        }
        return latex;
    };
    let get_link = |block: &Block| match block {
        Block::Link { label, url } => Some((label.clone(), url.clone())),
        _ => None,
    };
    for (label, value) in document.list_conditions().into_iter().chain(document.blocks.iter().filter_map(get_link)) {
        latex += &format!("% {label}: {value}").replace(char::is_control, " ");
        latex.push('\n');
    }
    for captioned in tables {
        latex
            .extend(split_columns(&captioned.table).iter().map(|part| format_floats(captioned, part, &document.title)));
    }
    latex
}

#[test]
fn a_name_stays_text() {
    assert_eq!(escape_latex("[a_1]\\x 50% --β模\n"), r"{[}a\_1]\textbackslash{}x 50\% -{}-$\beta${[U+6A21]} ");
}
