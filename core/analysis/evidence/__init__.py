"""Links set against outside evidence: CRISPR, variants, eQTLs, signal and motifs."""
