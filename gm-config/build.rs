fn main() {
    // Cargo sees edits to embedded files, but not files added to these folders.
    for folder in ["prose", "workflows", "skills"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
