fn main() {
    // Cargo sees edits to embedded files, but not files added to these folders.
    for folder in ["prose", "gates", "residual", "workflows", "skills", "packs"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
