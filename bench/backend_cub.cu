// Instantiates CUB's device-wide sorts, scans and histograms, for backend_resources: nvcc -ptx -arch=sm_90 THIS
#include <cub/cub.cuh>

void instantiate(void *scratch, size_t &bytes, unsigned *keys, double *values, unsigned char *pixels, int *bins, int n)
{
    cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, keys, n);
    cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys, values, values, n);
    cub::DeviceMergeSort::SortKeys(scratch, bytes, values, n, cuda::std::less<double>());
    cub::DeviceScan::ExclusiveSum(scratch, bytes, keys, keys, n);
    cub::DeviceScan::InclusiveSum(scratch, bytes, values, values, n);
    cub::DeviceHistogram::HistogramEven(scratch, bytes, pixels, bins, 257, 0, 256, n);
    cub::DeviceHistogram::HistogramRange(scratch, bytes, values, bins, 17, values, n);
}
