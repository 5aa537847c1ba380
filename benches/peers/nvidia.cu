// Times CUB and cuBLAS on the standard cases, and the card's copy bandwidth and FMA peak.
// It prints one line for each: the case, the peer and the seconds. Outputs and scratch memory are
// allocated beforehand.
//
//     nvcc -O3 -std=c++17 -arch=native nvidia.cu -lcublas -o nvidia
#include <cublas_v2.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <string>
#include <vector>

template <class Status> void check(Status status) {
    if (status == 0) return;
    fprintf(stderr, "a CUDA call failed with status %d\n", (int)status);
    exit(1);
}

template <class T> T* allocate(size_t count) {
    T* data;
    check(cudaMalloc(&data, count * sizeof(T)));
    return data;
}

// The median of 15 batches of 10 calls, after a warm-up, with the device idle at both ends.
template <class Call> void report(const std::string& name, const char* peer, Call call) {
    std::vector<double> times;
    for (int batch = 0; batch < 16; batch++) {
        check(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 10; i++) check(call());
        check(cudaDeviceSynchronize());
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        if (batch) times.push_back(elapsed.count() / 10);
    }
    std::sort(times.begin(), times.end());
    printf("%s %s %.6e\n", name.c_str(), peer, times[7]);
}

template <class Call> void report_cub(const std::string& name, Call call) {
    size_t bytes = 0;
    check(call(nullptr, bytes));
    char* scratch = allocate<char>(bytes);
    report(name, "CUB", [&] { return call(scratch, bytes); });
    check(cudaFree(scratch));
}

__global__ void fill(float* floats, unsigned* words) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = (i ^ i >> 15 ^ 0x9E3779B9) * 0x7FEB352D;
    x = (x ^ x >> 15) * 0x846CA68B;
    x ^= x >> 16;
    words[i] = x;
    floats[i] = (x >> 8) / 8388608.0f - 1;
}

// The integers as doubles, and normal values by the method of Box and Muller.
__global__ void fill_others(const long long* longs, double* doubles, float* normals) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float radius = sqrtf(-2 * logf(((longs[i] & 0xFFFFFF) + 1) / 16777216.0f));
    doubles[i] = longs[i];
    normals[i] = radius * cospif((longs[i] >> 32 & 0xFFFFFF) / 8388608.0f);
}

// 2^13 fma a thread, in 16 independent chains.
__global__ void spin(float* out, float factor) {
    float x[16];
    for (int i = 0; i < 16; i++) x[i] = threadIdx.x + i;
    #pragma unroll 32
    for (int round = 0; round < 512; round++) {
        for (int i = 0; i < 16; i++) x[i] = fmaf(x[i], factor, 1.0f);
    }
    for (int i = 1; i < 16; i++) x[0] += x[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = x[0];
}

struct IsPositive {
    __device__ bool operator()(unsigned i) const { return data[i] > 0; }
    const float* data;
};
struct IsLetter {
    __device__ bool operator()(unsigned i) const { return data[i] == 'A'; }
    const char* data;
};

int main() {
    constexpr int N = 1 << 28;
    float* a = allocate<float>(N);
    float* out = allocate<float>(N);
    unsigned* words = allocate<unsigned>(N);
    unsigned* words_out = allocate<unsigned>(N);
    long long* count = allocate<long long>(1);
    fill<<<N / 256, 256>>>(a, words);

    report("peak/copy", "CUDA", [&] { return cudaMemcpyAsync(out, a, 4ull * N, cudaMemcpyDeviceToDevice); });
    report("peak/fma", "CUDA", [&] {
        spin<<<1 << 15, 256>>>(out, 0.5f);
        return cudaGetLastError();
    });
    for (int power : {20, 24, 28}) {
        const int n = 1 << power;
        const std::string size = "/2^" + std::to_string(power);
        report_cub("sum" + size, [&](void* t, size_t& b) { return cub::DeviceReduce::Sum(t, b, a, out, n); });
        report_cub("argmax" + size,
                   [&](void* t, size_t& b) { return cub::DeviceReduce::ArgMax(t, b, a, out, count, n); });
        report_cub("sort" + size,
                   [&](void* t, size_t& b) { return cub::DeviceRadixSort::SortKeys(t, b, a, out, n); });
    }
    const thrust::counting_iterator<unsigned> indices(0);
    report_cub("sort-pairs/2^28", [&](void* t, size_t& b) {
        return cub::DeviceRadixSort::SortPairs(t, b, a, out, words, words_out, N);
    });
    report_cub("cumsum-u32/2^28",
               [&](void* t, size_t& b) { return cub::DeviceScan::InclusiveSum(t, b, words, words_out, N); });
    report_cub("cumsum/2^28",
               [&](void* t, size_t& b) { return cub::DeviceScan::InclusiveSum(t, b, a, out, N); });
    report_cub("nonzero/2^28", [&](void* t, size_t& b) {
        return cub::DeviceSelect::If(t, b, indices, words_out, count, N, IsPositive{a});
    });
    report_cub("find/2^30", [&](void* t, size_t& b) {
        return cub::DeviceSelect::If(t, b, indices, words_out, count, 1 << 30, IsLetter{(char*)words});
    });

    constexpr int M = 1 << 26;
    const long long* longs = (long long*)words;
    report_cub("sort-i64/2^26", [&](void* t, size_t& b) {
        return cub::DeviceRadixSort::SortKeys(t, b, longs, (long long*)out, M);
    });
    double* doubles = allocate<double>(M);
    float* normals = allocate<float>(M);
    fill_others<<<M / 256, 256>>>(longs, doubles, normals);
    report_cub("argsort-f64/2^26", [&](void* t, size_t& b) {
        return cub::DeviceRadixSort::SortPairs(t, b, doubles, (double*)out, words, words_out, M);
    });
    report_cub("histogram100/2^26", [&](void* t, size_t& b) {
        return cub::DeviceHistogram::HistogramEven(t, b, normals, words_out, 101, -4.0f, 4.0f, M);
    });

    // The segments have 1 to 127 elements, and so about as many in all as there are normal values.
    constexpr int SEGMENTS = 1 << 20;
    std::vector<int> ends = {0};
    for (int i = 0; i < SEGMENTS; i++) ends.push_back(std::min(M, ends.back() + 1 + rand() % 127));
    int* offsets = allocate<int>(ends.size());
    check(cudaMemcpy(offsets, ends.data(), 4 * ends.size(), cudaMemcpyHostToDevice));
    report_cub("segment-sum/2^20x64", [&](void* t, size_t& b) {
        return cub::DeviceSegmentedReduce::Sum(t, b, normals, out, SEGMENTS, offsets, offsets + 1);
    });
    report_cub("segment-sort/2^20x64", [&](void* t, size_t& b) {
        return cub::DeviceSegmentedSort::StableSortKeys(t, b, normals, out, ends.back(), SEGMENTS, offsets,
                                                        offsets + 1);
    });

    // The default math mode does not use TF32.
    cublasHandle_t blas;
    check(cublasCreate(&blas));
    const float one = 1;
    const float zero = 0;
    const float* b = a + (1 << 27);
    for (int n : {1024, 4096}) {
        report("matmul/" + std::to_string(n), "cuBLAS", [&] {
            return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, out, n);
        });
    }
    // Its products are not correctly rounded.
    for (int n : {2048, 4096, 8192}) {
        report("matmul-exact/" + std::to_string(n), "cuBLAS", [&] {
            return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, normals, n, normals, n, &zero,
                               out, n);
        });
    }
    constexpr int ORDER = 4096;
    report("matmul-f64/4096", "cuBLAS", [&] {
        const double factors[2] = {1, 0};
        return cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, ORDER, ORDER, ORDER, &factors[0], doubles, ORDER,
                           doubles + M / 2, ORDER, &factors[1], (double*)out, ORDER);
    });
    report("matmul-i8/4096", "cuBLAS", [&] {
        const int factors[2] = {1, 0};
        return cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, ORDER, ORDER, ORDER, &factors[0], words,
                            CUDA_R_8I, ORDER, words + M, CUDA_R_8I, ORDER, &factors[1], out, CUDA_R_32I,
                            ORDER, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    });
    report("matvec/8192", "cuBLAS",
           [&] { return cublasSgemv(blas, CUBLAS_OP_T, 8192, 8192, &one, a, 8192, b, 1, &zero, out, 1); });
    report("gram/2^20x64", "cuBLAS", [&] {
        return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, 64, 64, 1 << 20, &one, a, 64, a, 64, &zero, out,
                           64);
    });
}
