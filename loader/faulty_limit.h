// The header of faulty_model.cc, which model_file_test.sh edits.

#ifndef CQCHECK_LOADER_FAULTY_LIMIT_H_
#define CQCHECK_LOADER_FAULTY_LIMIT_H_

inline constexpr int kLimit = 3;

#endif  // CQCHECK_LOADER_FAULTY_LIMIT_H_
