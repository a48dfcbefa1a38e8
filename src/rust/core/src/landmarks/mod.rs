//! Reading and writing the files that digitisers save.
